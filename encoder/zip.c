#include "encoder/zip.h"

#include <string.h>
#include <zlib.h>

enum {
    ZIP_LOCAL_SIGNATURE = 0x04034b50,
    ZIP_CENTRAL_SIGNATURE = 0x02014b50,
    ZIP_END_SIGNATURE = 0x06054b50,
    ZIP_LOCAL_SIZE = 30,
    ZIP_CENTRAL_SIZE = 46,
    ZIP_END_SIZE = 22,
    ZIP_VERSION = 10, /* 1.0, which has all that is used here */
    ZIP_MADE_ON_UNIX = 3 << 8,
    ZIP_FILE_MODE = 0100640,
    ZIP_FIRST_YEAR = 1980,
};

static uint8_t *zip_put(uint8_t *at, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        *at++ = (uint8_t)(value >> 8 * i);
    return at;
}

static uint32_t zip_dos_time(struct zip_date date)
{
    int year = date.year > ZIP_FIRST_YEAR ? date.year - ZIP_FIRST_YEAR : 0;
    return (uint32_t)year << 25 | (uint32_t)(date.month << 21 | date.day << 16 | date.hour << 11 |
                                             date.minute << 5 | date.second / 2);
}

/* The fields that an entry's own header and its line in the directory share. */
static uint8_t *zip_put_description(uint8_t *at, const struct zip_entry *entry, uint32_t time, uint32_t crc)
{
    at = zip_put(at, ZIP_VERSION, 2);
    at = zip_put(at, 0, 4); /* no flags; stored */
    at = zip_put(at, time, 4);
    at = zip_put(at, crc, 4);
    at = zip_put(at, entry->size, 4);
    at = zip_put(at, entry->size, 4);
    at = zip_put(at, strlen(entry->name), 2);
    return zip_put(at, 0, 2); /* no extra field */
}

bool zip_append(struct bytes *out, const struct zip_entry *entries, size_t count, struct zip_date date)
{
    size_t entries_size = 0, directory_size = 0;
    for (size_t i = 0; i < count; i++) {
        entries_size += ZIP_LOCAL_SIZE + strlen(entries[i].name) + entries[i].size;
        directory_size += ZIP_CENTRAL_SIZE + strlen(entries[i].name);
    }
    uint8_t *start = bytes_extend(out, entries_size + directory_size + ZIP_END_SIZE);
    if (!start)
        return false;
    uint8_t *local = start, *central = start + entries_size;
    for (const struct zip_entry *entry = entries; entry < entries + count; entry++) {
        uint32_t crc = (uint32_t)crc32(0, entry->data, (unsigned)entry->size);
        central = zip_put(central, ZIP_CENTRAL_SIGNATURE, 4);
        central = zip_put(central, ZIP_MADE_ON_UNIX | ZIP_VERSION, 2);
        central = zip_put_description(central, entry, zip_dos_time(date), crc);
        central = zip_put(central, 0, 6); /* no comment; the first disk; binary */
        central = zip_put(central, (uint32_t)ZIP_FILE_MODE << 16, 4);
        central = zip_put(central, (uint64_t)(local - start), 4);
        central = mempcpy(central, entry->name, strlen(entry->name));

        local = zip_put(local, ZIP_LOCAL_SIGNATURE, 4);
        local = zip_put_description(local, entry, zip_dos_time(date), crc);
        local = mempcpy(local, entry->name, strlen(entry->name));
        if (entry->size)
            local = mempcpy(local, entry->data, entry->size);
    }
    central = zip_put(central, ZIP_END_SIGNATURE, 4);
    central = zip_put(central, 0, 4); /* the first disk, twice */
    central = zip_put(central, count, 2);
    central = zip_put(central, count, 2);
    central = zip_put(central, directory_size, 4);
    central = zip_put(central, entries_size, 4);
    zip_put(central, 0, 2); /* no comment */
    return true;
}
