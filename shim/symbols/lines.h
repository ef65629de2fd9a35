/* Reads a text file line by line into a fixed buffer. Needs nothing from the host. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Set the first three fields and zero the rest. */
struct lines {
    int fd;
    char *buffer;
    size_t capacity;
    size_t start; /* of what is not yet handed out */
    size_t end;
    uint64_t buffer_offset; /* in the file */
    bool is_skipping;
};

/* The next line without its newline, valid until the next call, or NULL. A line that does not fit is cut. A
 * last line with no newline is left out, since it may be half written. */
char *lines_next(struct lines *lines);
/* Where in the file a character of the current line lies. */
uint64_t lines_offset(const struct lines *lines, const char *character);

/* Parses a number at `*text`, with or without 0x in base 16, and moves past it. */
bool lines_number(const char **text, unsigned base, uint64_t *value);
/* Moves past blanks. False if there are none. */
bool lines_blanks(const char **text);
