#include "symbols/reader.h"

#include <errno.h>
#include <string.h>

#include "base/sys.h"
#include "symbols/memory.h"

enum { READER_STRING_STEP = 256 };

static bool reader_fetch(const struct reader *reader, uint8_t *to, uint64_t position, size_t size)
{
    if (reader->kind == READER_COPIED)
        return memory_copy(to, position, size);
    for (size_t done = 0; done < size;) {
        long got = sys_call(SYS_pread64, reader->fd, to + done, size - done, position + done);
        if (got > 0)
            done += (size_t)got;
        else if (got != -EINTR)
            return false;
    }
    return true;
}

/* Not memcpy: a sanitizer in the host would object to what lies between a module's objects. */
MEMORY_UNSANITIZED static void reader_copy(uint8_t *to, const volatile uint8_t *from, size_t size)
{
    typedef uint64_t word __attribute__((aligned(1), may_alias));
    size_t done = 0;
    for (; size - done >= sizeof(word); done += sizeof(word))
        *(word *)(to + done) = *(const volatile word *)(from + done);
    for (; done < size; done++)
        to[done] = from[done];
}

static NOINLINE bool reader_read_blocked(struct reader *reader, void *to, uint64_t position, size_t size)
{
    uint64_t offset = position % READER_BLOCK, block_end = position - offset + READER_BLOCK;
    if (size > READER_BLOCK - offset || !block_end)
        return reader_fetch(reader, to, position, size);
    if (reader->block_end != block_end) {
        reader->block_end = 0;
        /* A file's last block is short. */
        if (!reader_fetch(reader, reader->block, position - offset, READER_BLOCK))
            return reader_fetch(reader, to, position, size);
        reader->block_end = block_end;
    }
    reader_copy(to, reader->block + offset, size);
    return true;
}

bool reader_read(struct reader *reader, void *to, uint64_t position, size_t size)
{
    if (reader->kind != READER_DIRECT)
        return reader_read_blocked(reader, to, position, size);
    reader_copy(to, (const uint8_t *)position, size);
    return true;
}

bool cursor_read(struct cursor *cursor, void *to, size_t size)
{
    if (size > cursor_left(cursor) || !reader_read(cursor->reader, to, cursor->at + cursor->shift, size))
        cursor->failed = true;
    else
        cursor->at += size;
    return !cursor->failed;
}

void cursor_skip(struct cursor *cursor, uint64_t size)
{
    if (size > cursor_left(cursor))
        cursor->failed = true;
    else
        cursor->at += size;
}

void cursor_limit(struct cursor *cursor, uint64_t size)
{
    if (size > cursor_left(cursor))
        cursor->failed = true;
    else
        cursor->end = cursor->at + size;
}

uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;
    return cursor_read(cursor, &value, size) ? value : 0;
}

int64_t cursor_signed(struct cursor *cursor, size_t size)
{
    size_t unused_bits = (64 - 8 * size) % 64;
    return (int64_t)(cursor_unsigned(cursor, size) << unused_bits) >> unused_bits;
}

static uint64_t cursor_leb(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) && shift < 57 ? value | UINT64_MAX << (shift + 7) : value;
    }
    cursor->failed = true;
    return 0;
}

uint64_t cursor_uleb(struct cursor *cursor)
{
    return cursor_leb(cursor, false);
}

int64_t cursor_sleb(struct cursor *cursor)
{
    return (int64_t)cursor_leb(cursor, true);
}

size_t cursor_string(struct cursor *cursor, char *to, size_t capacity)
{
    size_t length = 0;
    while (length < capacity - 1) {
        /* The page after the terminator may not be mapped. */
        size_t step = READER_STRING_STEP - (cursor->at + cursor->shift) % READER_STRING_STEP;
        step = MIN_OF(MIN_OF(step, capacity - 1 - length), cursor_left(cursor));
        if (!step || !cursor_read(cursor, to + length, step)) {
            cursor->failed = true;
            length = 0;
            break;
        }
        size_t used = strnlen(to + length, step);
        length += used;
        if (used < step)
            break;
    }
    to[length] = '\0';
    return length;
}
