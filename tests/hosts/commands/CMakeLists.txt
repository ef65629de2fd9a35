# With frame pointers a sleeping thread's stack cannot be read without stopping it, so `stacks` takes both ways.
foreach(frames omit no-omit)
  add_executable(commands_threads_${frames} threads.cc)
  target_compile_options(commands_threads_${frames} PRIVATE -O2 -g -f${frames}-frame-pointer -fno-optimize-sibling-calls)
endforeach()
add_executable(commands_static signals.c)
target_link_options(commands_static PRIVATE -static)
add_executable(commands_signals signals.c)
