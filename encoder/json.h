/* Writes JSON, one member or element a line, and checks JSON that others wrote. */
#pragma once

#include "encoder/bytes.h"

/* Start as {.out = out}. In the calls, `key` is NULL for the outermost value and in an array. */
struct json {
    struct bytes *out;
    unsigned depth;
    bool has_sibling;
};

/* `bracket` is '{' or '[', and then '}' or ']'. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

void json_add_string(struct json *json, const char *key, const char *text);
void json_add_number(struct json *json, const char *key, int64_t number);
/* Adds `text` as it is if it is one JSON value, and else as a string. White space around it is dropped. */
void json_add_value(struct json *json, const char *key, const char *text, size_t size);

/* Appends any bytes as a string, in quotes, that is safe in a terminal and in a page too. */
void json_append_string(struct bytes *out, const char *text, size_t size);
