# profshim_unit_test(NAME SOURCE... [LINK TARGET...]): a cmocka program, run by CTest as unit_NAME.
# The target unit_tests builds them all.
add_custom_target(unit_tests)
function(profshim_unit_test name)
  cmake_parse_arguments(test "" "" LINK ${ARGN})
  add_executable(unit_${name} ${test_UNPARSED_ARGUMENTS})
  target_link_libraries(unit_${name} PRIVATE profshim_options ${test_LINK} cmocka pthread)
  add_dependencies(unit_tests unit_${name})
  add_test(NAME unit_${name} COMMAND unit_${name})
  set_tests_properties(unit_${name} PROPERTIES LABELS unit TIMEOUT 120)
endfunction()

profshim_add_subdirectories()
