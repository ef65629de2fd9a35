# Tail calls stay on: the holder of a lock must be found in spite of them.
add_compile_options(-O2 -fomit-frame-pointer)
foreach(source holder.cc stuck.c burst.c steady.c napper.c)
  get_filename_component(name ${source} NAME_WE)
  add_executable(kinds_${name} ${source})
endforeach()
