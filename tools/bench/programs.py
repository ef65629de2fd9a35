"""What the default settings cost real programs, the final dump apart."""
import measure
import workloads
from measure import GPERFTOOLS_CPU, HEAPTRACK, PLAIN, Environment, row, shim

ROUNDS = 21


def compare(workload: workloads.Workload) -> None:
    def instructions(environment: Environment) -> int:
        workload.run(measure.counting, environment)
        return measure.counted()

    more = 100 * (instructions(shim()) / instructions(PLAIN) - 1)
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
