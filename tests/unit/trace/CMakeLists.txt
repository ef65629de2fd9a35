set(shim ${PROJECT_SOURCE_DIR}/shim)
profshim_unit_test(ring TSAN ring.c ${shim}/store/ring.c LINK profshim_shim_options)
profshim_unit_test(ranges TSAN ranges.c ${shim}/store/ranges.c ${shim}/base/lock.c ${shim}/base/random.c
  LINK store_under_test)
profshim_unit_test(perfetto_writer perfetto_writer.c LINK profshim_encoder)
