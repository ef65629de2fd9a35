# Puts tools/viewer into the command, as the table that assets.h declares. The command's CMakeLists.txt includes
# this file to add the rule, and the rule runs it as a script.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  set(viewer ${PROJECT_SOURCE_DIR}/tools/viewer)
  file(GLOB assets CONFIGURE_DEPENDS ${viewer}/*.html ${viewer}/*.css ${viewer}/src/*.js)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/view_assets.c)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} "-DASSETS=${assets}" -DOUTPUT=${output} -P ${CMAKE_CURRENT_LIST_FILE}
    DEPENDS ${assets} ${CMAKE_CURRENT_LIST_FILE}
    COMMENT "Embedding the viewer's page"
    VERBATIM)
  target_sources(profshim_cli PRIVATE ${output})
  return()
endif()

set(table "")
foreach(asset IN LISTS ASSETS)
  get_filename_component(name ${asset} NAME)
  file(READ ${asset} text)
  # The page holds its modules as data: URLs, to which nothing can be relative. Its import map has these names.
  string(REPLACE "from \"./" "from \"viewer/" text "${text}")
  string(REGEX REPLACE "([\\\"?])" "\\\\\\1" text "${text}")
  string(REPLACE "\n" "\\n\"\n\"" text "${text}")
  string(APPEND table "{\"${name}\",\n\"${text}\"},\n")
endforeach()
file(WRITE ${OUTPUT}
  "#include \"tools/cli/view/assets.h\"\n\nconst struct asset view_assets[] = {\n${table}{0},\n};\n")
