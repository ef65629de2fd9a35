/* The functions of profshim.h that feed /debug/vars and bundles, and write one. */
#pragma once

#include "profshim.h"

int diagnostics_publish_variable(const char *name, profshim_writer *writer, void *context);
int diagnostics_publish_source(const char *name, profshim_writer *writer, void *context);
int diagnostics_write_bundle(int fd, const char *options);
