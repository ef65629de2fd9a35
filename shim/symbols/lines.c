#include "symbols/lines.h"

#include <errno.h>
#include <string.h>

#include "base/sys.h"

static bool lines_refill(struct lines *lines)
{
    memmove(lines->buffer, lines->buffer + lines->start, lines->end - lines->start);
    lines->buffer_offset += lines->start;
    lines->end -= lines->start;
    lines->start = 0;
    long got;
    do
        got = sys_call(SYS_read, lines->fd, lines->buffer + lines->end, lines->capacity - lines->end);
    while (got == -EINTR);
    lines->end += got > 0 ? (size_t)got : 0;
    return got > 0;
}

char *lines_next(struct lines *lines)
{
    for (;;) {
        char *line = lines->buffer + lines->start;
        char *last = memchr(line, '\n', lines->end - lines->start);
        bool is_cut = !last && lines->end - lines->start == lines->capacity;
        if (is_cut)
            last = line + lines->capacity - 1;
        if (!last) {
            if (!lines_refill(lines))
                return NULL;
            continue;
        }
        *last = '\0';
        lines->start = (size_t)(last + 1 - lines->buffer);
        bool is_tail = lines->is_skipping;
        lines->is_skipping = is_cut;
        if (!is_tail)
            return line;
    }
}

uint64_t lines_offset(const struct lines *lines, const char *character)
{
    return lines->buffer_offset + (uint64_t)(character - lines->buffer);
}

static unsigned lines_digit(char c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    c |= 'a' - 'A';
    return c >= 'a' && c <= 'f' ? (unsigned)(c - 'a' + 10) : UINT8_MAX;
}

bool lines_number(const char **text, unsigned base, uint64_t *value)
{
    if (base == 16 && (*text)[0] == '0' && (*text)[1] == 'x')
        *text += 2;
    const char *first = *text;
    *value = 0;
    for (unsigned digit; (digit = lines_digit(**text)) < base; ++*text) {
        if (__builtin_mul_overflow(*value, base, value) || __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return *text != first;
}

bool lines_blanks(const char **text)
{
    const char *first = *text;
    while (**text == ' ' || **text == '\t')
        ++*text;
    return *text != first;
}
