#include "symbols/eh_frame.h"

enum {
    DW_EH_PE_absptr = 0x00,
    DW_EH_PE_uleb128 = 0x01,
    DW_EH_PE_udata2 = 0x02,
    DW_EH_PE_udata4 = 0x03,
    DW_EH_PE_udata8 = 0x04,
    DW_EH_PE_sleb128 = 0x09,
    DW_EH_PE_sdata2 = 0x0a,
    DW_EH_PE_sdata4 = 0x0b,
    DW_EH_PE_sdata8 = 0x0c,
    DW_EH_PE_pcrel = 0x10,
    DW_EH_PE_datarel = 0x30,
    EH_FRAME_FORMAT_MASK = 0x0f,
    EH_FRAME_MAX_AUGMENTATION = 8,
};

/* A row of the search table, in the only encoding that linkers write: offsets from the table's header. */
struct eh_frame_row {
    int32_t code;
    int32_t entry;
};

static uint64_t eh_frame_number(struct cursor *cursor, uint8_t encoding)
{
    switch (encoding & EH_FRAME_FORMAT_MASK) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_unsigned(cursor, 8);
    case DW_EH_PE_uleb128:
        return cursor_uleb(cursor);
    case DW_EH_PE_udata2:
        return cursor_unsigned(cursor, 2);
    case DW_EH_PE_udata4:
        return cursor_unsigned(cursor, 4);
    case DW_EH_PE_sleb128:
        return (uint64_t)cursor_sleb(cursor);
    case DW_EH_PE_sdata2:
        return (uint64_t)cursor_signed(cursor, 2);
    case DW_EH_PE_sdata4:
        return (uint64_t)cursor_signed(cursor, 4);
    default:
        cursor->failed = true;
        return 0;
    }
}

uint64_t eh_frame_pointer(struct cursor *cursor, uint8_t encoding)
{
    uint8_t relative_to = encoding & ~EH_FRAME_FORMAT_MASK;
    uint64_t base = relative_to == DW_EH_PE_pcrel ? cursor->at : 0;
    cursor->failed |= relative_to != DW_EH_PE_pcrel && relative_to != DW_EH_PE_absptr;
    return base + eh_frame_number(cursor, encoding);
}

/* The address of the last entry that starts at or before `address`, or 0. */
static uint64_t eh_frame_search(struct image *image, uint64_t address, struct cursor *table)
{
    image_segment_cursor(image, PT_GNU_EH_FRAME, table);
    uint64_t base = table->at;
    struct {
        uint8_t version, pointer_encoding, count_encoding, row_encoding;
    } header;
    if (!cursor_read(table, &header, sizeof header) || header.version != 1 ||
        header.row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return 0;
    eh_frame_number(table, header.pointer_encoding);
    uint64_t count = eh_frame_number(table, header.count_encoding), found = 0;
    struct eh_frame_row row;
    if (count > cursor_left(table) / sizeof row)
        return 0;
    for (uint64_t low = 0, high = count; low < high;) {
        uint64_t middle = (low + high) / 2;
        if (!reader_read(table->reader, &row, table->at + table->shift + middle * sizeof row, sizeof row))
            return 0;
        if (base + (uint64_t)row.code <= address) {
            found = base + (uint64_t)row.entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

/* Narrows the cursor to one record, and returns its second field: the way back to its common entry. */
static uint32_t eh_frame_open_record(struct cursor *cursor)
{
    uint64_t length = cursor_unsigned(cursor, 4);
    cursor_limit(cursor, length == UINT32_MAX ? cursor_unsigned(cursor, 8) : length);
    return (uint32_t)cursor_unsigned(cursor, 4);
}

static void eh_frame_read_augmentation(struct cursor *cursor, const char *letters,
                                       struct eh_frame_entry *entry)
{
    uint64_t size = cursor_uleb(cursor), start = cursor->at;
    for (; *letters; letters++) {
        if (*letters == 'R')
            entry->pointer_encoding = cursor_byte(cursor);
        else if (*letters == 'P')
            eh_frame_number(cursor, cursor_byte(cursor));
        else if (*letters == 'L')
            cursor_byte(cursor);
        else if (*letters == 'S')
            entry->is_signal_frame = true;
        else if (*letters != 'B' && *letters != 'G') /* aarch64's signing key and stack tagging */
            break;
    }
    cursor->at = start;
    cursor_skip(cursor, size);
}

static bool eh_frame_read_common(struct cursor *cursor, struct eh_frame_entry *entry)
{
    if (eh_frame_open_record(cursor) != 0)
        return false;
    uint8_t version = cursor_byte(cursor);
    char letters[EH_FRAME_MAX_AUGMENTATION];
    for (size_t length = 0; (letters[length] = (char)cursor_byte(cursor));) {
        if (++length == sizeof letters)
            return false;
    }
    if ((version != 1 && version != 3) || (letters[0] && letters[0] != 'z'))
        return false;
    entry->code_alignment = (uint32_t)cursor_uleb(cursor);
    entry->data_alignment = (int32_t)cursor_sleb(cursor);
    entry->return_register = version == 1 ? cursor_byte(cursor) : (uint8_t)cursor_uleb(cursor);
    entry->pointer_encoding = DW_EH_PE_absptr;
    entry->is_signal_frame = false;
    entry->has_augmentation_data = letters[0] == 'z';
    if (entry->has_augmentation_data)
        eh_frame_read_augmentation(cursor, letters + 1, entry);
    entry->common_start = cursor->at;
    entry->common_end = cursor->end;
    return !cursor->failed;
}

bool eh_frame_find(struct image *image, uint64_t address, struct eh_frame_entry *entry)
{
    struct cursor *own = &entry->instructions, common;
    uint64_t found = eh_frame_search(image, address, own);
    if (!found)
        return false;
    image_cursor(image, found, own);
    uint32_t back = eh_frame_open_record(own);
    image_cursor(image, own->at - sizeof back - back, &common);
    if (!back || common.shift != own->shift || !eh_frame_read_common(&common, entry))
        return false;
    entry->start = eh_frame_pointer(own, entry->pointer_encoding);
    entry->end = entry->start + eh_frame_number(own, entry->pointer_encoding);
    if (entry->has_augmentation_data)
        cursor_skip(own, cursor_uleb(own));
    return !own->failed && entry->start <= address && address < entry->end;
}
