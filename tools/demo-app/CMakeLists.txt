# An ordinary optimised program: it knows nothing of profshim.
add_executable(profshim-demo demo.c)
target_link_libraries(profshim-demo PRIVATE profshim_options pthread)
set_target_properties(profshim-demo PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
