"""Language runtimes and a parallel build behave as they do without the shim."""
import pathlib
import shutil
import signal
import subprocess

import pytest

from support import harm, shim

PROGRAMS = pathlib.Path(__file__).parent / "programs"


def installed(name):
    path = shutil.which(name)
    if not path:
        pytest.skip(f"{name} is not installed")
    return path


def built(tmp_path_factory, compiler, *arguments):
    directory = tmp_path_factory.mktemp(compiler)
    subprocess.run([installed(compiler), *arguments], cwd=directory, check=True, timeout=300)
    return directory


@pytest.fixture(scope="module")
def go_program(tmp_path_factory):
    return built(tmp_path_factory, "go", "build", "-o", "cgo", PROGRAMS / "cgo.go") / "cgo"


@pytest.fixture(scope="module")
def java_classes(tmp_path_factory):
    return built(tmp_path_factory, "javac", "-d", ".", PROGRAMS / "Workload.java")


@pytest.fixture(scope="module")
def rust_program(tmp_path_factory):
    return built(tmp_path_factory, "rustc", "--edition=2021", "-O", PROGRAMS / "workload.rs") / "workload"


@harm.every_mode
def test_python(tmp_path, mode):
    if not shim.host("python/throwing.so").exists():
        pytest.skip("Python's headers (python3-dev) were not installed when the tests were built")
    run = harm.compare(["/usr/bin/python3", "-B", PROGRAMS / "workload.py"], tmp_path, mode,
                       env={"PYTHONPATH": shim.host("python")})
    assert run.last("heap").total("inuse_space", leaf="extension_keep") == 16 << 20
    assert run.cpu_ms(under="deflate") >= 10 and run.last("block").total("delay", wait="sem") > 0
    compressing = {profile.comments["pid"] for profile in harm.Run(run.out).profiles("cpu")
                   if profile.select(under="deflate")}
    assert len(compressing) >= 3, "the parent, a forked worker and a spawned one"


MAKEFILE = """
all: program
\t@./program
program: one.o two.o three.o
\t@cc -o $@ $^
%.o: ../%.c
\t@cc -O2 -c $<
%.o: ../%.cpp
\t@c++ -O2 -c $<
"""


@harm.every_mode
def test_parallel_make(tmp_path, mode):
    (tmp_path / "Makefile").write_text(MAKEFILE)
    (tmp_path / "one.c").write_text('#include <stdio.h>\nint two(void), three(void);\n'
                                    'int main(void) { return printf("%d\\n", two() + three()) < 0; }\n')
    (tmp_path / "two.c").write_text("#include <stdlib.h>\nint two(void) { return atoi(\"2\"); }\n")
    (tmp_path / "three.cpp").write_text('#include <array>\nextern "C" int three() '
                                        "{ return std::array<int, 3>().size(); }\n")
    run = harm.compare(["make", "-j2", "-f", "../Makefile"], tmp_path, mode, env={"MAKEFLAGS": ""})
    assert run.stdout == "5\n" and run.last("heap").comments["program"] == "make"
    assert harm.Run(run.out, program="cc1plus").cpu_ms() >= 10
    assert harm.Run(run.out, program="ld").last("heap").total("alloc_space") > 0


@harm.every_mode
def test_go_with_cgo(tmp_path, go_program, mode):
    """Go takes every signal, and exits without libc: its files come from `profshim snapshot`."""
    expected = shim.run([go_program], None).stdout
    with shim.start([go_program], tmp_path, **harm.MODES[mode]) as process:
        assert process.stdout.read(len(expected)) == expected
        shim.run([shim.COMMAND, "snapshot", process.pid], None)
        assert process.communicate(timeout=60) == ("", "") and process.returncode == 0
    run = harm.Run(tmp_path, process.pid)
    assert run.last("heap").total("inuse_space", leaf="work_in_c") == 8 * (16 << 20)
    assert run.cpu_ms(under="work_in_c") >= 100 and run.cpu_ms(under="main.fibonacci") >= 10


@harm.every_mode
def test_node(tmp_path, mode):
    run = harm.compare([installed("node"), PROGRAMS / "workload.js"], tmp_path, mode)
    assert run.last("heap").total("alloc_space") >= 32 << 20
    assert run.cpu_ms() >= 50 and run.last("block").total("delay", wait="cond") > 0


@harm.every_mode
def test_java(tmp_path, java_classes, mode):
    argv = [installed("java"), "-XX:-UsePerfData", "-cp", java_classes, "Workload"]
    run = harm.compare(argv, tmp_path, mode)
    assert run.last("heap").total("inuse_space") >= 32 << 20
    assert run.cpu_ms(thread="java") >= 10 and run.cpu_ms() >= 100


@harm.every_mode
def test_rust(tmp_path, rust_program, mode):
    run = harm.compare([rust_program], tmp_path, mode)
    assert run.last("heap").total("inuse_space", under="hold_and_work") == 3 * (16 << 20)
    assert run.last("block").total("delay", under="hold_and_work", wait="futex") >= 10e6
    assert run.cpu_ms(under="hold_and_work") >= 10


def test_rust_still_explains_a_stack_overflow(tmp_path, rust_program):
    result = shim.run([rust_program, "overflow"], tmp_path, popen=dict(cwd=tmp_path), status=-signal.SIGABRT)
    assert "has overflowed its stack" in result.stderr
