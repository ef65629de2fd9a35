# Small programs to profile, one folder a subject. They all land in BUILD/hosts.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/hosts)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/hosts)
set(CMAKE_CXX_STANDARD 20)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -pthread)
add_link_options(-pthread)
include_directories(. ${PROJECT_SOURCE_DIR}/shim/include)
profshim_add_subdirectories()
