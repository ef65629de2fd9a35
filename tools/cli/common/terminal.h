/* Text that is safe to show, and progress. */
#pragma once

#include <stddef.h>
#include <stdio.h>

/* Prints `text` with control characters (C0, DEL, C1, direction overrides) and invalid UTF-8 as \xNN. */
void terminal_print(FILE *out, const char *text);
/* The same as a string, to free(). */
char *terminal_escape(const char *text);
/* As terminal_print, with the middle left out so as to fit `columns`. */
void terminal_print_fitted(FILE *out, const char *text, size_t columns);
/* SIZE_MAX when `out` is not a terminal. */
size_t terminal_columns(FILE *out);

/* Shows one line of status on stderr, in place of the last. It is silent unless stderr is a terminal and the
 * work has lasted half a second, and cheap enough to call for every item. Any thread may call these. */
void progress_show(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Wipes that line. Call it before printing results; complain() does so itself. */
void progress_clear(void);
