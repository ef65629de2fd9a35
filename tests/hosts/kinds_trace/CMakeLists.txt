# Tail calls stay on: profshim.h must keep its caller on the stack by itself.
add_compile_options(-O2 -fomit-frame-pointer -fno-builtin)
foreach(name api mappings timeline)
  add_executable(kinds_${name} ${name}.c)
endforeach()
