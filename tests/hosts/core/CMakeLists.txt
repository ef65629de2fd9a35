# Optimised and without frame pointers, as distributions build programs, but every call that is written is made.
add_compile_options(-O2 -fomit-frame-pointer -fno-optimize-sibling-calls -fno-builtin)
foreach(source alloc_forms.cc wait_forms.cc heap.c cpu.c waits.c puppet.c)
  get_filename_component(name ${source} NAME_WE)
  add_executable(core_${name} ${source})
endforeach()
target_compile_options(core_alloc_forms PRIVATE -fsized-deallocation)
