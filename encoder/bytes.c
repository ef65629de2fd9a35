#include "encoder/bytes.h"

#include <string.h>

enum { BYTES_FIRST_CAPACITY = 256 };

void *bytes_extend(struct bytes *bytes, size_t size)
{
    if (bytes->failed || size > SIZE_MAX / 4 - bytes->size) {
        bytes->failed = true;
        return NULL;
    }
    size_t needed = bytes->size + size;
    if (needed > bytes->capacity || !bytes->data) {
        size_t capacity = bytes->capacity ? bytes->capacity * 2 : BYTES_FIRST_CAPACITY;
        if (capacity < needed)
            capacity = needed;
        uint8_t *data = pool_alloc(bytes->pool, capacity);
        if (!data) {
            bytes->failed = true;
            return NULL;
        }
        if (bytes->data)
            memcpy(data, bytes->data, bytes->size);
        bytes->data = data;
        bytes->capacity = capacity;
    }
    void *tail = bytes->data + bytes->size;
    bytes->size = needed;
    return tail;
}

void bytes_append(struct bytes *bytes, const void *data, size_t size)
{
    void *tail = bytes_extend(bytes, size);
    if (tail && size)
        memcpy(tail, data, size);
}

void bytes_append_string(struct bytes *bytes, const char *string)
{
    bytes_append(bytes, string, strlen(string));
}
