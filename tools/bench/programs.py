"""What the default settings cost real programs, the final dump apart."""
import math
import statistics

import measure
import workloads
from measure import GPERFTOOLS_CPU, HEAPTRACK, PLAIN, row, shim

ROUNDS = 15
DEFAULT_HZ = 100


def percent_more_instructions(workload: workloads.Workload) -> float:
    """valgrind stretches CPU time, so the tick rate is set to give as many ticks as a real run gets."""
    stretch = workload.run(measure.counting, PLAIN) / workload.run(workloads.directly, PLAIN)
    plain = measure.counted()
    workload.run(measure.counting, shim(cpu_hz=math.ceil(DEFAULT_HZ / stretch)))
    return 100 * (measure.counted() / plain - 1)


def compare(workload: workloads.Workload) -> None:
    more = statistics.median(percent_more_instructions(workload) for _ in range(workload.counts))
    contenders = {
        "plain": PLAIN,
        "ours": shim(),
        "again": PLAIN,
        "gperftools": GPERFTOOLS_CPU,
        "heaptrack": HEAPTRACK,
    }
    times = measure.interleave(ROUNDS, contenders, lambda e: workload.run(workloads.directly, e))
    row(
        workload.title,
        f"{more:+.2f}% instructions; CPU time {measure.percent_more(times, 'ours', 'plain')}",
        f"at most {workload.percent_limit}%; time within the noise,"
        f" {measure.percent_more(times, 'again', 'plain')};"
        f" gperftools' CPU profiler {measure.percent_more(times, 'gperftools', 'plain')},"
        f" heaptrack {measure.percent_more(times, 'heaptrack', 'plain')}",
    )


def main() -> None:
    with measure.workshop():
        for workload in workloads.WORKLOADS:
            compare(workload)


if __name__ == "__main__":
    main()
