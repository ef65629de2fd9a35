# profshim_encoder: plain data in, file formats out. zlib is linked statically so that a host keeps its own.
find_path(ZLIB_INCLUDE_DIR zlib.h)
find_library(ZLIB_ARCHIVE libz.a)
if(NOT ZLIB_INCLUDE_DIR OR NOT ZLIB_ARCHIVE)
  message(FATAL_ERROR "zlib's static library is missing (Debian: zlib1g-dev)")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(profshim_encoder STATIC ${sources})
target_include_directories(profshim_encoder SYSTEM PUBLIC ${ZLIB_INCLUDE_DIR})
target_link_libraries(profshim_encoder PRIVATE profshim_options PUBLIC profshim_proto ${ZLIB_ARCHIVE})
