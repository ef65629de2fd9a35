#include "encoder/json.h"

#include <string.h>

#include "encoder/utf8.h"

enum { JSON_MAX_DEPTH = 32 };

struct json_cursor {
    const char *at;
    const char *end;
};

void json_append_string(struct bytes *out, const char *text, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    bytes_append_string(out, "\"");
    for (const char *end = text + size; text < end;) {
        const uint8_t *at = (const uint8_t *)text;
        size_t length = utf8_character_length(text, (size_t)(end - text));
        uint8_t code = length == 1 ? at[0] : length == 2 && at[0] == 0xc2 ? at[1] : 0xff;
        if (!length)
            bytes_append_string(out, "\\ufffd");
        else if (code == '"' || code == '\\')
            bytes_append(out, (char[]){'\\', (char)code}, 2);
        else if (code < ' ' || (code >= 0x7f && code < 0xa0) || code == '<' || code == '>' || code == '&')
            bytes_append(out, (char[]){'\\', 'u', '0', '0', digits[code / 16], digits[code % 16]}, 6);
        else
            bytes_append(out, text, length);
        text += length ? length : 1;
    }
    bytes_append_string(out, "\"");
}

static void json_break_line(const struct json *json)
{
    bytes_append_string(json->out, "\n");
    for (unsigned i = 0; i < json->depth; i++)
        bytes_append_string(json->out, "  ");
}

static void json_begin_value(struct json *json, const char *key)
{
    if (json->has_sibling)
        bytes_append_string(json->out, ",");
    if (json->depth)
        json_break_line(json);
    if (key) {
        json_append_string(json->out, key, strlen(key));
        bytes_append_string(json->out, ": ");
    }
    json->has_sibling = true;
}

void json_open(struct json *json, const char *key, char bracket)
{
    json_begin_value(json, key);
    bytes_append(json->out, &bracket, 1);
    json->depth++;
    json->has_sibling = false;
}

void json_close(struct json *json, char bracket)
{
    json->depth--;
    if (json->has_sibling)
        json_break_line(json);
    bytes_append(json->out, (char[]){bracket, '\n'}, json->depth ? 1 : 2);
    json->has_sibling = true;
}

void json_add_string(struct json *json, const char *key, const char *text)
{
    json_begin_value(json, key);
    json_append_string(json->out, text, strlen(text));
}

void json_add_number(struct json *json, const char *key, int64_t number)
{
    char text[24], *first = text + sizeof text;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--first = '-';
    json_begin_value(json, key);
    bytes_append(json->out, first, (size_t)(text + sizeof text - first));
}

/* Moves past the next character if it is one of these. */
static bool json_take(struct json_cursor *cursor, const char *characters)
{
    bool is_taken = cursor->at < cursor->end && *cursor->at && strchr(characters, *cursor->at);
    cursor->at += is_taken;
    return is_taken;
}

static bool json_take_run(struct json_cursor *cursor, const char *characters)
{
    const char *start = cursor->at;
    while (json_take(cursor, characters))
        continue;
    return cursor->at > start;
}

static bool json_take_mark(struct json_cursor *cursor, const char *mark)
{
    json_take_run(cursor, " \t\r\n");
    return json_take(cursor, mark);
}

static bool json_take_word(struct json_cursor *cursor, const char *word)
{
    size_t length = strlen(word);
    bool is_taken = (size_t)(cursor->end - cursor->at) >= length && !memcmp(cursor->at, word, length);
    cursor->at += is_taken ? length : 0;
    return is_taken;
}

static bool json_take_number(struct json_cursor *cursor)
{
    static const char digits[] = "0123456789";
    json_take(cursor, "-");
    if ((!json_take(cursor, "0") && !json_take_run(cursor, digits)) ||
        (json_take(cursor, ".") && !json_take_run(cursor, digits)))
        return false;
    if (!json_take(cursor, "eE"))
        return true;
    json_take(cursor, "+-");
    return json_take_run(cursor, digits);
}

static bool json_take_escape(struct json_cursor *cursor)
{
    if (!json_take(cursor, "u"))
        return json_take(cursor, "\"\\/bfnrt");
    int digits = 0;
    while (digits < 4 && json_take(cursor, "0123456789abcdefABCDEF"))
        digits++;
    return digits == 4;
}

/* After its opening quote. */
static bool json_take_string(struct json_cursor *cursor)
{
    while (cursor->at < cursor->end && (uint8_t)*cursor->at >= ' ') {
        char character = *cursor->at++;
        if (character == '"' || (character == '\\' && !json_take_escape(cursor)))
            return character == '"';
    }
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by JSON_MAX_DEPTH. */
static bool json_take_value(struct json_cursor *cursor, unsigned depth)
{
    if (json_take_mark(cursor, "\""))
        return json_take_string(cursor);
    if (!json_take(cursor, "{["))
        return json_take_word(cursor, "true") || json_take_word(cursor, "false") ||
               json_take_word(cursor, "null") || json_take_number(cursor);
    bool is_object = cursor->at[-1] == '{';
    const char *closer = is_object ? "}" : "]";
    if (json_take_mark(cursor, closer))
        return true;
    do {
        if (is_object &&
            !(json_take_mark(cursor, "\"") && json_take_string(cursor) && json_take_mark(cursor, ":")))
            return false;
        if (depth == JSON_MAX_DEPTH || !json_take_value(cursor, depth + 1))
            return false;
    } while (json_take_mark(cursor, ","));
    return json_take(cursor, closer);
}

void json_add_value(struct json *json, const char *key, const char *text, size_t size)
{
    struct json_cursor cursor = {text, text + size};
    json_take_run(&cursor, " \t\r\n");
    while (cursor.end > cursor.at && cursor.end[-1] && strchr(" \t\r\n", cursor.end[-1]))
        cursor.end--;
    text = cursor.at;
    size = (size_t)(cursor.end - text);
    json_begin_value(json, key);
    if (utf8_valid_prefix(text, size) == size && json_take_value(&cursor, 0) && cursor.at == cursor.end)
        bytes_append(json->out, text, size);
    else
        json_append_string(json->out, text, size);
}
