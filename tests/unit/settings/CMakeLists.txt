profshim_unit_test(settings test_settings.c LINK profshim_settings)
