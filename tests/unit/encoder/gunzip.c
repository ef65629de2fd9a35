#include "gunzip.h"

#include <string.h>
#include <zlib.h>

#include "tests/unit/support/unit.h"

struct bytes gunzip(const struct bytes *file)
{
    uint32_t size;
    memcpy(&size, file->data + file->size - sizeof size, sizeof size);
    struct bytes content = {.pool = file->pool};
    z_stream zlib = {.next_in = file->data,
                     .avail_in = (unsigned)file->size,
                     .next_out = bytes_extend(&content, size),
                     .avail_out = size};
    assert_int_equal(inflateInit2(&zlib, MAX_WBITS + 16), Z_OK);
    assert_int_equal(inflate(&zlib, Z_FINISH), Z_STREAM_END);
    assert_int_equal(zlib.avail_in, 0);
    inflateEnd(&zlib);
    return content;
}
