/* Text as people type and save it. */
#pragma once

#include "tools/cli/common/file.h"

/* Cuts, in place, the space around `text` and then one pair of quotes. */
char *typed_trim(char *text);

/* A text file as UTF-8 with no byte order mark and plain spaces, to free(). UTF-16 is converted. */
char *typed_read_file(const char *path, struct error *error);

/* The next line of `*rest`, whatever ends it; NULL after the last. It writes into the text. */
char *typed_next_line(char **rest);
