"""Real programs at work, each for a few tenths of a second."""
import contextlib
import functools
import os
import pathlib
import subprocess
import time
from typing import Callable, NamedTuple

import measure
from measure import Command, Environment

SQL = """
CREATE TABLE t(id INTEGER PRIMARY KEY, name TEXT, score REAL);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 120000)
INSERT INTO t SELECT i, printf('name-%d', i * 7919 % 10007), i * 31 % 1000 / 10.0 FROM n;
CREATE INDEX by_name ON t(name);
SELECT count(*), sum(s) FROM (SELECT name, avg(score) AS s FROM t GROUP BY name ORDER BY s);
SELECT count(*) FROM t a JOIN t b ON a.name = b.name WHERE a.id < 20000 AND b.score > 50;
"""
PYTHON = """
import argparse, ast, collections, inspect, json, re
source = inspect.getsource(argparse)
for _ in range(4):
    compile(ast.parse(source), "x", "exec")
    words = collections.Counter(re.findall(r"\\w+", source))
    json.loads(json.dumps([{"word": w, "n": n, "letters": sorted(w)} for w, n in words.items()] * 10))
"""
CXX = """
#include <algorithm>
#include <map>
#include <string>
#include <vector>
std::map<std::string, int> tally(std::vector<std::string> words) {
    std::sort(words.begin(), words.end());
    std::map<std::string, int> counts;
    for (auto &word : words) counts[word + std::to_string(word.size())]++;
    return counts;
}
"""

# Turns a command and its environment into a command line: measure.within, or measure.counting.
Launcher = Callable[[Command, Environment], list[str]]


def directly(command: Command, environment: Environment) -> list[str]:
    return measure.within(environment, command)


def cpu_seconds(argv: list[str], meanwhile: Callable[[], None] = lambda: None) -> float:
    """User and system time of the process and its children."""
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            meanwhile()
        except BaseException:
            process.kill()
            raise
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{' '.join(argv)} ended with {process.returncode}")
    return usage.ru_utime + usage.ru_stime


def run_sqlite(launch: Launcher, environment: Environment) -> float:
    return cpu_seconds(launch(["/usr/bin/sqlite3", ":memory:", SQL], environment))


def run_python(launch: Launcher, environment: Environment) -> float:
    return cpu_seconds(
        launch(
            ["/usr/bin/python3", "-c", PYTHON],
            {**environment, "PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "1"},
        )
    )


def run_compiler(launch: Launcher, environment: Environment) -> float:
    pathlib.Path("tally.cc").write_text(CXX)
    return cpu_seconds(launch(["/usr/bin/g++", "-O2", "-c", "tally.cc"], environment))


def run_redis(launch: Launcher, environment: Environment, load_options: str = "-n 10000") -> float:
    """The server's cost alone."""
    socket = pathlib.Path("redis.sock")
    with contextlib.suppress(FileNotFoundError):
        socket.unlink()

    def load() -> None:
        deadline = time.monotonic() + 60
        while not socket.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        options = f"{load_options} -r 100000 -t set,get,lpush,sadd,zadd".split()
        measure.output(["redis-benchmark", "-s", socket, *options], measure.PLAIN)
        measure.output(["redis-cli", "-s", socket, "shutdown", "nosave"], measure.PLAIN)

    return cpu_seconds(
        launch(["redis-server", "--port", 0, "--unixsocket", socket, "--save", ""], environment), load
    )


class Workload(NamedTuple):
    title: str
    run: Callable[[Launcher, Environment], float]
    percent_limit: int = 1
    counts: int = 1  # more for a program whose work differs from run to run


WORKLOADS = [
    Workload("sqlite3", run_sqlite),
    Workload("python3 with PYTHONMALLOC=malloc", run_python, 2),
    Workload("a g++ compile", run_compiler),
    Workload("redis-server under redis-benchmark", run_redis, counts=3),
    Workload(
        "The same, pipelined", functools.partial(run_redis, load_options="-c 1 -P 8 -n 40000"), counts=3
    ),
]
