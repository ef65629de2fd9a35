"""A minute of scraping by Alloy's rules, against a Redis under load."""
import collections
import socket
import time

from support import servers, shim
from support.endpoint import Endpoint, at_once, connect, read_reply, send_request
from support.pprof import Profile

INTERVAL = 15
SCRAPES = 4
# What Alloy subtracts from one scrape to the next, by path.
SERIES = {f"profile?seconds={INTERVAL - 1}": [], "allocs": ["alloc_objects", "alloc_space"],
          "block": ["contentions", "delay"], "mutex": ["contentions", "delay"], "goroutine": []}


def scrape(port, path, start):
    """One series' loop, which keeps its connection."""
    profiles = []
    with connect(port) as client:
        client.settimeout(24 if "seconds" in path else 10)
        for turn in range(SCRAPES + ("seconds" not in path)):
            time.sleep(max(start + turn * INTERVAL - time.monotonic(), 0))
            send_request(client, "/debug/pprof/" + path)
            reply = read_reply(client)
            assert reply.status == 200
            assert reply.headers["Content-Type"].startswith("application/octet-stream")
            profiles.append(Profile(reply.body))
    return profiles


def counters(profile, column):
    """Alloy knows a sample by its addresses and labels."""
    found = collections.Counter()
    for sample in profile.samples:
        addresses = tuple(frame.address for frame in sample.frames)
        found[addresses, *sorted(sample.labels.items())] += sample.values[column]
    return found


def apply_load(server, is_over):
    """Some thousands of commands a second, each answer checked. Returns how many rounds there were."""
    rounds = 0
    with connect(server.socket) as client, client.makefile("rb") as answers:
        client.settimeout(10)
        while not is_over():
            time.sleep(0.05)
            rounds += 1
            client.sendall(b"".join(b"SET key%d %s\r\n" % (n, b"v" * (n * 10 + 1)) for n in range(200))
                           + b"FLUSHALL ASYNC\r\nINCR rounds\r\n")
            assert [answers.readline() for _ in range(202)] == [b"+OK\r\n"] * 201 + [b":1\r\n"]
    return rounds


def test_alloys_five_series_for_a_minute(tmp_path):
    port, finished = shim.free_port(), []
    with servers.redis(tmp_path, http=port, profiles="heap,block,mutex") as server:
        start = time.monotonic()
        # The minute also serves to see that an idle connection is closed, while the scraper's are kept.
        idle = Endpoint(port).begin("cmdline")
        read_reply(idle)

        def run(path):
            if not path:
                return apply_load(server, lambda: len(finished) == len(SERIES))
            try:
                return scrape(port, path, start)
            finally:
                finished.append(path)

        rounds, *results = at_once(run, [None, *SERIES])
        assert time.monotonic() - start >= 60 and rounds > 100
        assert idle.recv(1, socket.MSG_DONTWAIT) == b""
        assert server.stop() == (0, "")

    for (path, columns), profiles in zip(SERIES.items(), results):
        assert all(profile.sample_types == profiles[0].sample_types for profile in profiles)
        assert len(profiles[0].sample_types) <= 4
        assert all((profile.duration_nanos > 0) == ("seconds" in path) for profile in profiles)
        for column in columns:
            for earlier, later in zip(profiles, profiles[1:]):
                assert not counters(earlier, column) - counters(later, column), (path, column)
    cpu, allocs, block, _, goroutine = results
    assert any("processCommand" in profile.names() for profile in cpu)
    for profiles, column in (allocs, "alloc_space"), (block, "contentions"):
        totals = [profile.total(column) for profile in profiles]
        assert totals == sorted(set(totals))
    assert all(profile.select(under="main") for profile in goroutine)
