# profshim_proto: protoc-c's output for each schema here. Include it as "proto/NAME.pb-c.h".
find_program(PROTOC_C protoc-c)
find_path(PROTOBUF_C_INCLUDE_DIR protobuf-c/protobuf-c.h)
find_library(PROTOBUF_C_ARCHIVE libprotobuf-c.a)
if(NOT PROTOC_C OR NOT PROTOBUF_C_INCLUDE_DIR OR NOT PROTOBUF_C_ARCHIVE)
  message(FATAL_ERROR "protobuf-c is missing (Debian: protobuf-c-compiler libprotobuf-c-dev)")
endif()

file(GLOB schemas CONFIGURE_DEPENDS *.proto)
foreach(schema IN LISTS schemas)
  get_filename_component(name ${schema} NAME_WE)
  add_custom_command(OUTPUT ${name}.pb-c.c ${name}.pb-c.h
    COMMAND ${PROTOC_C} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --c_out=. ${schema}
    DEPENDS ${schema})
  list(APPEND generated ${name}.pb-c.c)
endforeach()

add_library(profshim_proto STATIC ${generated})
target_compile_options(profshim_proto PRIVATE -fvisibility=hidden -ffunction-sections -fdata-sections)
target_compile_definitions(profshim_proto PRIVATE NDEBUG)
target_include_directories(profshim_proto SYSTEM PUBLIC ${PROJECT_BINARY_DIR} ${PROTOBUF_C_INCLUDE_DIR})
target_link_libraries(profshim_proto PUBLIC ${PROTOBUF_C_ARCHIVE})
