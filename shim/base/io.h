/* Reading and writing whole buffers without disturbing the host. Safe anywhere. */
#pragma once

#include <stddef.h>

/* Writes all of it. Returns 0 or an error number; the host gets no SIGPIPE or SIGXFSZ from it. */
int io_write_all(int fd, const void *data, size_t size);

/* Reads the start of a small file, such as one in /proc, as a string. Returns its length: 0 on failure. */
size_t io_read_text(const char *path, char *buffer, size_t size);

/* The process's resident memory; 0 without /proc. */
size_t io_resident_bytes(void);
