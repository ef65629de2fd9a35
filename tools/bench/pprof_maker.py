"""Makes pprof files to order, with none of the product's code. The benchmark and the tests share it."""
import gzip
import zlib
from typing import Dict, Iterable, List, Mapping, Optional, Sequence, Tuple, Union

Types = Sequence[Tuple[str, str]]

CPU: Types = [("samples", "count"), ("cpu", "nanoseconds")]
HEAP: Types = [("alloc_objects", "count"), ("alloc_space", "bytes"),
               ("inuse_objects", "count"), ("inuse_space", "bytes")]
BLOCK: Types = [("contentions", "count"), ("delay", "nanoseconds")]
PERIODS = {"cpu": (("cpu", "nanoseconds"), 10_000_000), "inuse_space": (("space", "bytes"), 512 << 10),
           "delay": (("contentions", "count"), 1)}


def varint(value: int) -> bytes:
    value &= (1 << 64) - 1
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes(out + bytes([value]))


def field(number: int, value: Union[int, bytes]) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def message(*values: Union[int, bytes]) -> bytes:
    """Fields 1, 2, ... in turn, without those that are 0."""
    return b"".join(field(number, value) for number, value in enumerate(values, 1) if value != 0)


class Maker:
    """A profile of one module, loaded at `start`. `tail` takes more fields, already encoded."""

    def __init__(self, types: Types = CPU, time_ns: int = 0, duration_ns: int = 0,
                 period: Optional[int] = None, comments: Optional[Mapping[str, object]] = None,
                 start: int = 0x400000, module: str = "/nowhere/app", build_id: str = "b1d0") -> None:
        self.strings = {"": 0}
        self.start = start
        self.function_ids: Dict[str, int] = {}
        self.location_ids: Dict[str, bytes] = {}
        self.tail: List[bytes] = [field(1, self.value_type(*pair)) for pair in types]
        period_type, usual_period = PERIODS.get(types[-1][0], (types[-1], 1))
        self.tail += [field(9, time_ns), field(10, duration_ns), field(11, self.value_type(*period_type)),
                      field(12, period or usual_period)]
        self.tail += [field(13, self.string(f"{key}={value}")) for key, value in (comments or {}).items()]
        self.tail.append(field(3, message(1, start, start + (1 << 32), 0, self.string(module),
                                          self.string(build_id), 1)))

    def string(self, text: str) -> int:
        return self.strings.setdefault(text, len(self.strings))

    def value_type(self, name: str, unit: str) -> bytes:
        return message(self.string(name), self.string(unit))

    def function(self, name: str) -> int:
        if name not in self.function_ids:
            self.function_ids[name] = len(self.function_ids) + 1
            text = self.string(name)
            self.tail.append(field(5, message(self.function_ids[name], text, text)))
        return self.function_ids[name]

    def location(self, frame: str) -> bytes:
        """`name` or `name@2`: one of the function's addresses, which depends on the frame alone."""
        if frame not in self.location_ids:
            number = len(self.location_ids) + 1
            address = self.start + zlib.crc32(frame.encode(errors="surrogateescape"))
            line = message(self.function(frame.partition("@")[0]))
            self.tail.append(field(4, message(number, 1, address, line)))
            self.location_ids[frame] = varint(number)
        return self.location_ids[frame]

    def add(self, stack: Union[str, Iterable[str]], *values: int, **labels: Union[int, str]) -> "Maker":
        """`stack` runs from the root to the leaf: a list, or "main;work;leaf"."""
        frames = list(stack.split(";") if isinstance(stack, str) else stack)
        sample = message(b"".join(map(self.location, reversed(frames))), b"".join(map(varint, values)))
        for key, value in labels.items():
            label = (self.string(value), 0) if isinstance(value, str) else (0, value)
            sample += field(3, message(self.string(key), *label))
        self.tail.append(field(2, sample))
        return self

    def plain(self) -> bytes:
        strings = (field(6, text.encode(errors="surrogateescape")) for text in self.strings)
        return b"".join([*self.tail, *strings])

    def zipped(self) -> bytes:
        return gzip.compress(self.plain(), compresslevel=1)
