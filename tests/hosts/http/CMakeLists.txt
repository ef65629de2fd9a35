add_compile_options(-O2 -fno-optimize-sibling-calls -fno-builtin)
add_executable(http_service service.c work.c life.c diagnostics.c)
add_executable(http_old_kernel old_kernel.c)
