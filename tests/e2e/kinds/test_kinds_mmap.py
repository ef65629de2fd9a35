"""The mmap kind."""
import collections
import mmap
import sys

import pytest

from support import shim

HOST = shim.host("kinds_mappings")


def by_site(profile, **labels):
    """{function: (mappings made, their pages, mappings live, their pages)}"""
    sums = collections.defaultdict(collections.Counter)
    for sample in profile.select(**labels):
        sums[sample.stack[0]].update(sample.values)
    return {site: (total["alloc_objects"], total["alloc_space"] / mmap.PAGESIZE,
                   total["inuse_objects"], total["inuse_space"] / mmap.PAGESIZE)
            for site, total in sums.items()}


@pytest.mark.parametrize("allocator", ["", "libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_every_form_is_exact_and_the_allocator_is_left_out(tmp_path, allocator):
    preload = {"LD_PRELOAD": f"{shim.LIBRARY} {allocator}"}
    result = shim.run([HOST, "forms"], tmp_path, env=preload, profiles="mmap")
    assert result.stderr == ""
    assert by_site(shim.last_profile(tmp_path, "mmap")) == {
        "map_and_keep": (1, 3, 1, 3),
        "map_and_unmap": (1, 5, 0, 0),
        "map_and_trim": (1, 16, 1, 11),
        "map_and_split": (1, 16, 2, 14),
        "map_underneath": (1, 10, 1, 5),
        "map_on_top": (1, 4, 1, 4),
        "map_to_move": (3, 12, 0, 0),
        "remap_larger": (1, 400, 1, 400),
        "remap_onto": (1, 4, 1, 4),
        "map_and_fail": (1, 3, 1, 3),
        "commit": (1, 8, 1, 6),
    }


def test_the_calls_work_with_the_kind_off(tmp_path):
    shim.run([HOST, "forms"], tmp_path)
    assert shim.files(tmp_path, "heap") and not shim.files(tmp_path, "mmap")


def test_a_child_inherits_what_is_live(tmp_path):
    result = shim.run([HOST, "forking"], tmp_path, profiles="mmap")
    child = shim.last_profile(tmp_path, "mmap", pid=int(result.stdout))
    assert by_site(child, inherited="true") == {"map_underneath": (0, 0, 1, 9)}
    assert by_site(child, inherited=None) == {"map_and_keep": (1, 3, 1, 3)}
    assert by_site(shim.last_profile(tmp_path, "mmap", pid=result.pid)) == {"map_underneath": (1, 10, 1, 10)}


def test_live_values_stay_exact_among_threads_handlers_and_forks(tmp_path):
    result = shim.run([HOST, "storm"], tmp_path, profiles="cpu,mmap")
    signals = int(result.stdout)
    sites = by_site(shim.last_profile(tmp_path, "mmap", pid=result.pid))
    assert signals > 0 and result.stderr == ""
    assert sites["map_underneath"] == (400, 4000, 400, 4000)
    made, _, *live = sites["map_and_unmap"]
    # A handler that interrupts the taking of a stack is not recorded.
    assert 20000 < made <= 20000 + signals and live == [0, 0]


def test_mappings_past_the_memory_cap_are_counted_and_warned_of(tmp_path):
    result = shim.run([HOST, "many"], tmp_path, profiles="mmap", max_memory="1MiB")
    warning, = result.stderr.splitlines()
    assert "PROFSHIM_MAX_MEMORY" in warning
    profile = shim.last_profile(tmp_path, "mmap")
    assert profile.total("alloc_objects") == 50000
    assert 0 < int(profile.comments["lost_samples"]) == 50000 - profile.total("inuse_objects")


def test_pythons_arenas_appear(tmp_path):
    program = "import os, sys; kept = [*map(float, range(2000000))]; sys._debugmallocstats(); os._exit(0)"
    result = shim.run([sys.executable, "-c", program], tmp_path, env={"PYTHONMALLOC": "pymalloc"},
                      profiles="mmap")
    line, = (line for line in result.stderr.splitlines() if "bytes/arena" in line)
    arena_bytes = int(line.split("=")[1].replace(",", ""))
    profile = shim.last_profile(tmp_path, "mmap")
    assert arena_bytes > 40e6
    assert profile.total("inuse_space") == pytest.approx(arena_bytes, rel=0.01)
    assert profile.total("inuse_space", under="_PyEval_EvalFrameDefault") > 0.9 * arena_bytes
