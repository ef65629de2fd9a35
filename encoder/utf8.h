/* Turns arbitrary bytes, such as file and thread names, into valid UTF-8. Safe anywhere. */
#pragma once

#include "encoder/bytes.h"

/* The length of the character that starts `text`, which has `size` bytes, at least one. Zero when the bytes
 * are no character: cut short, overlong, a surrogate, or above U+10FFFF. */
static inline size_t utf8_character_length(const char *text, size_t size)
{
    const uint8_t *at = (const uint8_t *)text;
    if (at[0] < 0x80)
        return 1;
    size_t length = 2 + (size_t)(at[0] >= 0xe0) + (size_t)(at[0] >= 0xf0);
    if (at[0] < 0xc2 || at[0] > 0xf4 || length > size)
        return 0;
    uint32_t code = at[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return overlong || surrogate || code > 0x10ffff ? 0 : length;
}

/* How many leading bytes of `text` are valid UTF-8. */
size_t utf8_valid_prefix(const char *text, size_t size);

/* Appends `text`, with U+FFFD for each byte that is not part of a character. That at most triples it. */
void utf8_append_valid(struct bytes *out, const char *text, size_t size);
