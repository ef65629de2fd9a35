#include "encoder/perfetto_writer.h"

#include <string.h>

#include "encoder/intern.h"
#include "encoder/utf8.h"
#include "proto/perfetto.pb-c.h"

enum { PERFETTO_STARTS_AFRESH = 1, PERFETTO_NEEDS_STATE = 2 };

/* A thread's track is its id, which has at most 22 bits. A process's tracks are above that, by its own id. */
enum { PERFETTO_ID_BITS = 22 };

enum perfetto_text {
    PERFETTO_CATEGORY,
    PERFETTO_SLICE_NAME,
    PERFETTO_ANNOTATION_NAME,
    PERFETTO_ANNOTATION_VALUE,
    PERFETTO_FUNCTION,
    PERFETTO_PATH,
    PERFETTO_BUILD_ID,
    PERFETTO_TEXT_KINDS
};

struct perfetto_writer {
    struct bytes *out;
    struct bytes work; /* one call's temporary data */
    int32_t pid;
    uint64_t process_track;
    uint64_t last_track;
    uint64_t frame_count;
    struct intern_table texts[PERFETTO_TEXT_KINDS];
    struct intern_table mappings;
    struct intern_table stacks;
};

/* A message is its fields one after another, so a file is any number of traces of one packet each. */
static void perfetto_put(struct perfetto_writer *writer, Perfetto__TracePacket *packet)
{
    packet->has_trusted_packet_sequence_id = true;
    /* Sequence 1 is reserved for Perfetto's own service. */
    packet->trusted_packet_sequence_id = (uint32_t)writer->pid + 1;
    Perfetto__Trace trace = PERFETTO__TRACE__INIT;
    trace.n_packet = 1;
    trace.packet = &packet;
    uint8_t *room = bytes_extend(writer->out, perfetto__trace__get_packed_size(&trace));
    if (room)
        perfetto__trace__pack(&trace, room);
}

static Perfetto__TracePacket perfetto_packet_at(int64_t time_ns)
{
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    packet.has_timestamp = true;
    packet.timestamp = (uint64_t)time_ns;
    packet.has_sequence_flags = true;
    packet.sequence_flags = PERFETTO_NEEDS_STATE;
    return packet;
}

static void perfetto_put_interned(struct perfetto_writer *writer, Perfetto__InternedData *data)
{
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    packet.interned_data = data;
    perfetto_put(writer, &packet);
}

/* Returns the key's id, and says whether its entry is still to be written. */
static uint64_t perfetto_intern(struct perfetto_writer *writer, struct intern_table *table, const void *key,
                                size_t size, bool *is_new)
{
    *is_new = false;
    uint32_t id = intern_add(table, key, size, is_new);
    writer->out->failed |= !id;
    return id;
}

/* Terminated, and good until the next use of `work`. */
static char *perfetto_repair(struct perfetto_writer *writer, const char *text, size_t size)
{
    writer->work.size = 0;
    utf8_append_valid(&writer->work, text, size);
    bytes_append(&writer->work, "", 1);
    writer->out->failed |= writer->work.failed;
    return writer->work.failed ? NULL : (char *)writer->work.data;
}

static uint64_t perfetto_bytes_id(struct perfetto_writer *writer, enum perfetto_text kind, const char *text,
                                  size_t size)
{
    bool is_new;
    Perfetto__InternedData__Text entry = PERFETTO__INTERNED_DATA__TEXT__INIT;
    entry.iid = perfetto_intern(writer, &writer->texts[kind], text, size, &is_new);
    if (!is_new)
        return entry.iid;
    if (kind != PERFETTO_BUILD_ID) {
        text = perfetto_repair(writer, text, size);
        size = text ? writer->work.size - 1 : 0;
    }
    entry.text = (ProtobufCBinaryData){size, (uint8_t *)text};
    Perfetto__InternedData data = PERFETTO__INTERNED_DATA__INIT;
    Perfetto__InternedData__Text **fields[] = {
        [PERFETTO_CATEGORY] = &data.event_categories,
        [PERFETTO_SLICE_NAME] = &data.event_names,
        [PERFETTO_ANNOTATION_NAME] = &data.debug_annotation_names,
        [PERFETTO_ANNOTATION_VALUE] = &data.debug_annotation_string_values,
        [PERFETTO_FUNCTION] = &data.function_names,
        [PERFETTO_PATH] = &data.mapping_paths,
        [PERFETTO_BUILD_ID] = &data.build_ids,
    };
    *fields[kind] = &entry;
    perfetto_put_interned(writer, &data);
    return entry.iid;
}

static uint64_t perfetto_text_id(struct perfetto_writer *writer, enum perfetto_text kind, const char *text)
{
    return perfetto_bytes_id(writer, kind, text, strlen(text));
}

static void perfetto_put_clocks(struct perfetto_writer *writer, const struct perfetto_process *process)
{
    const Perfetto__ClockSnapshot__Clock blank = PERFETTO__CLOCK_SNAPSHOT__CLOCK__INIT;
    Perfetto__ClockSnapshot__Clock clocks[] = {
        {blank.base, PERFETTO__CLOCK_ID__MONOTONIC, 0},
        {blank.base, PERFETTO__CLOCK_ID__BOOTTIME, (uint64_t)process->boot_ns},
        {blank.base, PERFETTO__CLOCK_ID__REALTIME, (uint64_t)process->wall_ns},
    };
    Perfetto__ClockSnapshot__Clock *list[] = {&clocks[0], &clocks[1], &clocks[2]};
    Perfetto__ClockSnapshot snapshot = PERFETTO__CLOCK_SNAPSHOT__INIT;
    snapshot.n_clocks = sizeof clocks / sizeof *clocks;
    snapshot.clocks = list;
    snapshot.has_primary_trace_clock = true;
    snapshot.primary_trace_clock = PERFETTO__CLOCK_ID__MONOTONIC;
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    packet.clock_snapshot = &snapshot;
    perfetto_put(writer, &packet);
}

static void perfetto_start_sequence(struct perfetto_writer *writer)
{
    Perfetto__TracePacketDefaults defaults = PERFETTO__TRACE_PACKET_DEFAULTS__INIT;
    defaults.has_timestamp_clock_id = true;
    defaults.timestamp_clock_id = PERFETTO__CLOCK_ID__MONOTONIC;
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    packet.has_sequence_flags = true;
    packet.sequence_flags = PERFETTO_STARTS_AFRESH;
    packet.trace_packet_defaults = &defaults;
    perfetto_put(writer, &packet);
}

static uint64_t perfetto_put_track(struct perfetto_writer *writer, uint64_t uuid,
                                   Perfetto__TrackDescriptor *track)
{
    track->uuid = uuid;
    Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
    packet.track_descriptor = track;
    perfetto_put(writer, &packet);
    return uuid;
}

struct perfetto_writer *perfetto_writer_new(struct bytes *out, const struct perfetto_process *process)
{
    struct perfetto_writer *writer = pool_alloc(out->pool, sizeof *writer);
    if (!writer)
        return NULL;
    *writer = (struct perfetto_writer){.out = out, .pid = process->pid};
    writer->work.pool = writer->mappings.pool = writer->stacks.pool = out->pool;
    for (size_t kind = 0; kind < PERFETTO_TEXT_KINDS; kind++)
        writer->texts[kind].pool = out->pool;
    perfetto_put_clocks(writer, process);
    perfetto_start_sequence(writer);

    Perfetto__TrackDescriptor__Process description = PERFETTO__TRACK_DESCRIPTOR__PROCESS__INIT;
    description.pid = process->pid;
    description.process_name = perfetto_repair(writer, process->name, strlen(process->name));
    Perfetto__TrackDescriptor track = PERFETTO__TRACK_DESCRIPTOR__INIT;
    track.process = &description;
    writer->process_track = perfetto_put_track(writer, (uint64_t)process->pid << PERFETTO_ID_BITS, &track);
    writer->last_track = writer->process_track;
    return writer;
}

uint64_t perfetto_writer_add_thread(struct perfetto_writer *writer, int32_t tid, const char *name)
{
    Perfetto__TrackDescriptor__Thread description = PERFETTO__TRACK_DESCRIPTOR__THREAD__INIT;
    description.pid = writer->pid;
    description.tid = tid;
    description.thread_name = *name ? perfetto_repair(writer, name, strlen(name)) : NULL;
    Perfetto__TrackDescriptor track = PERFETTO__TRACK_DESCRIPTOR__INIT;
    track.thread = &description;
    return perfetto_put_track(writer, (uint64_t)tid, &track);
}

static uint64_t perfetto_put_process_track(struct perfetto_writer *writer, const char *name,
                                           Perfetto__TrackDescriptor__Counter *counter)
{
    Perfetto__TrackDescriptor track = PERFETTO__TRACK_DESCRIPTOR__INIT;
    track.name = perfetto_repair(writer, name, strlen(name));
    track.has_parent_uuid = true;
    track.parent_uuid = writer->process_track;
    track.counter = counter;
    return perfetto_put_track(writer, ++writer->last_track, &track);
}

uint64_t perfetto_writer_add_slice_track(struct perfetto_writer *writer, const char *name)
{
    return perfetto_put_process_track(writer, name, NULL);
}

uint64_t perfetto_writer_add_bytes_track(struct perfetto_writer *writer, const char *name)
{
    Perfetto__TrackDescriptor__Counter counter = PERFETTO__TRACK_DESCRIPTOR__COUNTER__INIT;
    counter.unit = PERFETTO__TRACK_DESCRIPTOR__COUNTER__UNIT__BYTES;
    return perfetto_put_process_track(writer, name, &counter);
}

static void perfetto_put_event(struct perfetto_writer *writer, uint64_t track, int64_t time_ns,
                               Perfetto__TrackEvent *event)
{
    event->track_uuid = track;
    Perfetto__TracePacket packet = perfetto_packet_at(time_ns);
    packet.track_event = event;
    perfetto_put(writer, &packet);
}

static Perfetto__TrackEvent__Annotation perfetto_annotation(struct perfetto_writer *writer,
                                                            const struct perfetto_annotation *given)
{
    Perfetto__TrackEvent__Annotation annotation = PERFETTO__TRACK_EVENT__ANNOTATION__INIT;
    annotation.name_iid = perfetto_text_id(writer, PERFETTO_ANNOTATION_NAME, given->name);
    if (given->text) {
        annotation.has_string_value_iid = true;
        annotation.string_value_iid = perfetto_text_id(writer, PERFETTO_ANNOTATION_VALUE, given->text);
    } else {
        annotation.has_uint_value = true;
        annotation.uint_value = given->number;
    }
    return annotation;
}

void perfetto_writer_begin(struct perfetto_writer *writer, uint64_t track, int64_t time_ns,
                           const struct perfetto_slice *slice)
{
    Perfetto__TrackEvent__Annotation annotations[PERFETTO_MAX_ANNOTATIONS], *list[PERFETTO_MAX_ANNOTATIONS];
    size_t count = 0;
    for (; count < PERFETTO_MAX_ANNOTATIONS && slice->annotations[count].name; count++) {
        annotations[count] = perfetto_annotation(writer, &slice->annotations[count]);
        list[count] = &annotations[count];
    }
    uint64_t category = perfetto_text_id(writer, PERFETTO_CATEGORY, slice->category);
    Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;
    event.type = PERFETTO__TRACK_EVENT__TYPE__BEGIN;
    event.n_category_iids = 1;
    event.category_iids = &category;
    event.has_name_iid = true;
    event.name_iid = perfetto_text_id(writer, PERFETTO_SLICE_NAME, slice->name);
    event.n_debug_annotations = count;
    event.debug_annotations = list;
    perfetto_put_event(writer, track, time_ns, &event);
}

void perfetto_writer_end(struct perfetto_writer *writer, uint64_t track, int64_t time_ns)
{
    Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;
    event.type = PERFETTO__TRACK_EVENT__TYPE__END;
    perfetto_put_event(writer, track, time_ns, &event);
}

void perfetto_writer_count(struct perfetto_writer *writer, uint64_t track, int64_t time_ns, int64_t bytes)
{
    Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;
    event.type = PERFETTO__TRACK_EVENT__TYPE__COUNTER;
    event.has_counter_value = true;
    event.counter_value = bytes;
    perfetto_put_event(writer, track, time_ns, &event);
}

static unsigned perfetto_hex_value(char digit)
{
    return (unsigned)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
}

static uint64_t perfetto_build_id(struct perfetto_writer *writer, const char *hex)
{
    struct bytes raw = {.pool = writer->out->pool};
    for (; hex[0] && hex[1]; hex += 2)
        bytes_append(&raw,
                     &(uint8_t){(uint8_t)(perfetto_hex_value(hex[0]) << 4 | perfetto_hex_value(hex[1]))}, 1);
    writer->out->failed |= raw.failed;
    return perfetto_bytes_id(writer, PERFETTO_BUILD_ID, raw.size ? (const char *)raw.data : "", raw.size);
}

static uint64_t perfetto_mapping_id(struct perfetto_writer *writer, const struct perfetto_mapping *mapping)
{
    bool is_new;
    Perfetto__InternedData__Mapping entry = PERFETTO__INTERNED_DATA__MAPPING__INIT;
    entry.iid = perfetto_intern(writer, &writer->mappings, mapping, sizeof *mapping, &is_new);
    if (!is_new)
        return entry.iid;
    struct bytes path = {.pool = writer->out->pool};
    for (const char *part = mapping->path; *(part += strspn(part, "/"));) {
        size_t length = strcspn(part, "/");
        bytes_append(&path, &(uint64_t){perfetto_bytes_id(writer, PERFETTO_PATH, part, length)},
                     sizeof(uint64_t));
        part += length;
    }
    writer->out->failed |= path.failed;
    entry.n_path_string_ids = path.size / sizeof(uint64_t);
    entry.path_string_ids = (uint64_t *)path.data;
    entry.build_id = perfetto_build_id(writer, mapping->build_id);
    entry.start = mapping->start;
    entry.end = mapping->limit;
    entry.exact_offset = mapping->file_offset;
    /* To Perfetto, the bias is how far an address in the ELF file lies beyond its offset. */
    entry.load_bias = mapping->start - mapping->load_bias - mapping->file_offset;
    Perfetto__InternedData data = PERFETTO__INTERNED_DATA__INIT;
    data.mappings = &entry;
    perfetto_put_interned(writer, &data);
    return entry.iid;
}

uint64_t perfetto_writer_add_frame(struct perfetto_writer *writer, const char *function, uint64_t address,
                                   const struct perfetto_mapping *mapping)
{
    Perfetto__InternedData__Frame entry = PERFETTO__INTERNED_DATA__FRAME__INIT;
    entry.iid = ++writer->frame_count;
    entry.function_name_id = perfetto_text_id(writer, PERFETTO_FUNCTION, function);
    entry.mapping_id = perfetto_mapping_id(writer, mapping);
    entry.rel_pc = address - mapping->load_bias;
    Perfetto__InternedData data = PERFETTO__INTERNED_DATA__INIT;
    data.frames = &entry;
    perfetto_put_interned(writer, &data);
    return entry.iid;
}

static uint64_t perfetto_stack_id(struct perfetto_writer *writer, const uint64_t *frame_ids, size_t depth)
{
    bool is_new;
    Perfetto__InternedData__Callstack entry = PERFETTO__INTERNED_DATA__CALLSTACK__INIT;
    entry.iid = perfetto_intern(writer, &writer->stacks, frame_ids, depth * sizeof *frame_ids, &is_new);
    if (is_new) {
        entry.n_frame_ids = depth;
        entry.frame_ids = (uint64_t *)frame_ids;
        Perfetto__InternedData data = PERFETTO__INTERNED_DATA__INIT;
        data.callstacks = &entry;
        perfetto_put_interned(writer, &data);
    }
    return entry.iid;
}

void perfetto_writer_add_sample(struct perfetto_writer *writer, int32_t tid, int64_t time_ns,
                                const uint64_t *frame_ids, size_t depth)
{
    Perfetto__PerfSample sample = PERFETTO__PERF_SAMPLE__INIT;
    sample.pid = (uint32_t)writer->pid;
    sample.tid = (uint32_t)tid;
    sample.callstack_iid = perfetto_stack_id(writer, frame_ids, depth);
    sample.cpu_mode = PERFETTO__PERF_SAMPLE__CPU_MODE__USER;
    Perfetto__TracePacket packet = perfetto_packet_at(time_ns);
    packet.perf_sample = &sample;
    perfetto_put(writer, &packet);
}
