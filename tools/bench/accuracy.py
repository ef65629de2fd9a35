"""The error of the heap estimate against the sampling rate."""
import json
import math
import pathlib
import shutil
import statistics

import measure
from measure import row, shim

PAIRS = 2_000_000
RUNS = 40


def allocated(program: pathlib.Path, rate: int) -> int:
    measure.output([program, "malloc", PAIRS, 0], shim(dir="out", profiles="heap", heap_rate=rate))
    top = measure.output(
        [
            measure.BUILD / "profshim",
            "top",
            "--json",
            "--kind",
            "heap",
            "--sample",
            "alloc_space",
            pathlib.Path("out").absolute(),
        ],
        measure.PLAIN,
    )
    shutil.rmtree("out")
    return int(json.loads(top)["total"])


def main() -> None:
    with measure.workshop():
        program = measure.compile_program("pairs.cc")
        exact = allocated(program, 1)
        for kib in 4, 64, 512, 4096:
            errors = [100 * (allocated(program, kib << 10) / exact - 1) for _ in range(RUNS)]
            spread = statistics.stdev(errors)
            row(
                f"Error on {exact >> 20} MiB allocated, at a rate of {kib} KiB",
                f"standard deviation {spread:.2f}%; mean {statistics.mean(errors):+.2f}%"
                f" ± {2 * spread / math.sqrt(RUNS):.2f}",
                f"{100 * math.sqrt((kib << 10) / exact):.2f}% in theory, and no bias",
            )


if __name__ == "__main__":
    main()
