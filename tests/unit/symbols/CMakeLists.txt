add_library(symbols_specimen MODULE specimen.c)
target_compile_options(symbols_specimen PRIVATE -fno-sanitize=all -fasynchronous-unwind-tables)
target_link_options(symbols_specimen PRIVATE -Wl,--build-id)

profshim_unit_test(symbols test_symbolizer.c naming.c LINK profshim_base profshim_symbols dl)
target_compile_definitions(unit_symbols PRIVATE SPECIMEN="$<TARGET_FILE:symbols_specimen>")
add_dependencies(unit_symbols symbols_specimen)

profshim_unit_test(symbols_perf_map test_perf_map.c naming.c LINK profshim_base profshim_symbols)
