"""bundle against a stand-in."""
import io
import itertools
import json
import pathlib
import zipfile

import pytest

from support import shim
from support.command import profshim


def zipped(**entries):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return data.getvalue()


BUNDLE = zipped(meta="{}")


@pytest.mark.parametrize("path, flags, query", [
    ("", [], "?profile=5.000s"),
    ("/debug/pprof/", ["--seconds=0"], ""),
    ("", ["--seconds=1m", "--trace=500ms"], "?profile=60.000s&trace=0.500s"),
    ("/debug/profiles?trace=1s", [], "?trace=1s"),
])
def test_it_saves_what_it_asked_for(tmp_path, servers, path, flags, query):
    server = servers.start(BUNDLE)
    profshim("bundle", server.url + path, *flags, "-o", tmp_path / "app.zip")
    assert server.requests[0].path == "/debug/profiles" + query
    assert (tmp_path / "app.zip").read_bytes() == BUNDLE


@pytest.mark.parametrize("reply, cause", [
    (BUNDLE[:-9], "not a whole zip"), (b"", "not a whole zip"),
    (zipped(x=""), "no bundle"), ((404, b""), "404")])
def test_a_bad_reply_replaces_nothing(tmp_path, servers, reply, cause):
    server = servers.start(reply)
    (tmp_path / "app.zip").write_text("old")
    stderr = profshim("bundle", server.url, "-o", tmp_path / "app.zip", status=1).stderr
    assert server.url in stderr and cause in stderr
    assert (tmp_path / "app.zip").read_text() == "old"


def test_missing_parts_are_named(tmp_path, servers):
    server = servers.start(zipped(meta=json.dumps({"missing": "pprof/trace"})))
    assert "pprof/trace" in profshim("bundle", server.url, "-o", tmp_path / "app.zip", status=3).stderr
    assert (tmp_path / "app.zip").exists()


def test_every_outlives_errors_and_keeps_the_newest_of_its_own(tmp_path, servers):
    replies = itertools.cycle([(500, b""), BUNDLE, None, b"garbage", BUNDLE])
    server = servers.start(lambda request: next(replies))
    others = {tmp_path / "notes.zip", tmp_path / "bundle.00000000.20200101T000000.000Z.zip"}
    for path in others:
        path.touch()
    argv = [shim.COMMAND, "bundle", server.url, "--every=20ms", "--keep=2", "-o", tmp_path]
    with shim.start(argv, None) as process:
        lines = [process.stdout.readline() for _ in range(5)]
        process.terminate()
        lines += process.stdout.readlines()
        assert process.wait(60) == 0 and "HTTP 500" in process.stderr.read()
    assert set(tmp_path.iterdir()) == others | {pathlib.Path(line.strip()) for line in lines[-2:]}


def test_bad_usage(tmp_path, servers):
    assert "neither" in profshim("bundle", "app:6060", "-o", tmp_path / "x", status=2).stderr
    url = servers.start(BUNDLE).url
    assert "--every" in profshim("bundle", url, "--every=0", "-o", tmp_path, status=2).stderr
    (tmp_path / "file").touch()
    assert "Not a directory" in profshim("bundle", url, "--every=1", "-o", tmp_path / "file", status=1).stderr
