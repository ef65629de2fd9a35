set(shim ${PROJECT_SOURCE_DIR}/shim)
profshim_unit_test(http_request test_request.c ${shim}/http/request.c LINK profshim_shim_options)
profshim_unit_test(http_delta test_delta.c ${shim}/http/delta.c ${shim}/profilers/report.c
  LINK profshim_base profshim_encoder)
profshim_unit_test(http_json test_json.c LINK profshim_encoder)
