"""Decodes a trace with protoc, and checks what Perfetto's importer relies on."""
import codecs
import collections
import subprocess

from support import shim

Slice = collections.namedtuple("Slice", "name category thread start end path annotations")
Sample = collections.namedtuple("Sample", "time tid stack")  # the stack is leaf first


def _parse(text):
    """protoc's text format, as dictionaries of lists."""
    stack = [collections.defaultdict(list)]
    for line in map(str.strip, text.splitlines()):
        if line == "}":
            stack.pop()
            continue
        name, value = line.split(" ", 1)
        assert not name[0].isdigit(), f"a field that is not in the schema: {line}"
        if value == "{":
            stack[-1][name].append(collections.defaultdict(list))
            stack.append(stack[-1][name][-1])
        elif value[0] == '"':
            stack[-1][name[:-1]].append(codecs.escape_decode(value[1:-1])[0])
        else:
            stack[-1][name[:-1]].append(int(value) if value[-1].isdigit() else value)
    return stack[0]


def _one(message, name):
    return message[name][0] if message[name] else None


class Trace:
    """`source` is a path, or the bytes of a trace."""

    def __init__(self, source):
        schema = shim.SOURCE / "proto/perfetto.proto"
        result = subprocess.run(["protoc", f"-I{schema.parent}", "--decode=perfetto.Trace", schema],
                                input=source if isinstance(source, bytes) else source.read_bytes(),
                                capture_output=True, timeout=60)
        assert (result.returncode, result.stderr) == (0, b"")
        clocks, first, *packets = _parse(result.stdout.decode())["packet"]
        assert _one(_one(clocks, "clock_snapshot"), "primary_trace_clock") == "MONOTONIC"
        assert _one(first, "sequence_flags") == 1
        self.process = None  # (pid, name)
        self.threads = {}  # names by tid
        self.slices = []
        self.samples = []
        self.counters = collections.defaultdict(list)  # (time, value) by name
        self.mappings = {}  # build ids by path
        self._interned = collections.defaultdict(dict)
        self._tracks = {}
        self._open = collections.defaultdict(list)
        self._reached = collections.defaultdict(int)
        for packet in packets:
            assert packet["trusted_packet_sequence_id"] == first["trusted_packet_sequence_id"] != []
            kind, = {"interned_data", "track_descriptor", "track_event", "perf_sample"} & set(packet)
            getattr(self, f"_read_{kind}")(_one(packet, kind), _one(packet, "timestamp"))
        assert not any(self._open.values()), "a slice has no end"

    def named(self, name):
        return [found for found in self.slices if found.name == name]

    def paths(self, category="region"):
        """The sorted names of the slices, each after those that it is inside: "outer/inner"."""
        return sorted(found.path for found in self.slices if found.category == category)

    def _text(self, table, iid):
        return _one(self._interned[table][iid], "text").decode()

    def _read_interned_data(self, data, _):
        (table, (entry,)), = data.items()
        assert _one(entry, "iid") == len(self._interned[table]) + 1
        self._interned[table][_one(entry, "iid")] = entry
        if table == "mappings":
            path = "".join("/" + self._text("mapping_paths", iid) for iid in entry["path_string_ids"])
            self.mappings[path] = _one(self._interned["build_ids"][_one(entry, "build_id")], "text").hex()
        assert table != "frames" or _one(entry, "mapping_id") in self._interned["mappings"]

    def _read_track_descriptor(self, track, _):
        assert _one(track, "uuid") not in self._tracks
        name = _one(track, "name")
        if process := _one(track, "process"):
            self.process = _one(process, "pid"), _one(process, "process_name").decode()
        elif thread := _one(track, "thread"):
            name = _one(thread, "thread_name") or b""
            self.threads[_one(thread, "tid")] = name.decode()
        self._tracks[_one(track, "uuid")] = name and name.decode()

    def _annotation(self, annotation):
        iid = _one(annotation, "string_value_iid")
        value = self._text("debug_annotation_string_values", iid) if iid else None
        return (self._text("debug_annotation_names", _one(annotation, "name_iid")),
                value or _one(annotation, "uint_value"))

    def _read_track_event(self, event, time):
        track = _one(event, "track_uuid")
        if _one(event, "type") == "COUNTER":
            self.counters[self._tracks[track]].append((time, _one(event, "counter_value")))
            return
        assert time >= self._reached[track], "slices do not nest"
        self._reached[track] = time
        stack = self._open[track]
        if _one(event, "type") == "END":
            self.slices.append(stack.pop()._replace(end=time))
            return
        name = self._text("event_names", _one(event, "name_iid"))
        category = self._text("event_categories", _one(event, "category_iids"))
        stack.append(Slice(name, category, self._tracks[track], time, None,
                           f"{stack[-1].path}/{name}" if stack else name,
                           dict(map(self._annotation, event["debug_annotations"]))))

    def _read_perf_sample(self, sample, time):
        assert _one(sample, "pid") == self.process[0] and _one(sample, "tid") in self.threads
        frames = [self._interned["frames"][iid]
                  for iid in self._interned["callstacks"][_one(sample, "callstack_iid")]["frame_ids"]]
        stack = [self._text("function_names", _one(frame, "function_name_id")) for frame in reversed(frames)]
        self.samples.append(Sample(time, _one(sample, "tid"), stack))
