"""A stand-in for Pyroscope's push API that enforces its documented default rules."""
import collections
import gzip
import json
import re
import time

from support.pprof import Profile, fields

Push = collections.namedtuple("Push", "labels profile")


def _check(labels, profile, raw):
    assert len(gzip.decompress(raw)) <= 4 << 20, "the profile is over 4 MiB"
    assert len(profile.samples) <= 16000, "over 16000 samples"
    assert -600 <= time.time() - profile.time_nanos / 1e9 <= 3600, "outside of the ingestion window"
    assert labels.get("__name__") and labels.get("service_name"), "a label is missing"
    for sample in profile.samples:
        names = set(labels) | {key for key, value in sample.labels.items() if isinstance(value, str)}
        assert len(names) <= 30, "over 30 labels"
        assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.]*", name) for name in names), "invalid label name"


class Pyroscope:
    """A reply for standins.Servers. `pushes` holds what a query would find."""

    def __init__(self):
        self.pushes = []
        self.duplicates = 0

    def __call__(self, request):
        if request.command != "POST" or not request.path.endswith("/push.v1.PusherService/Push"):
            return 404, b""
        if request.headers["Content-Type"] != "application/proto":
            return 415, b""
        if len(request.body) > 2e6:
            return 429, b""
        try:
            for series in map(fields, fields(request.body)[1]):
                pairs = [(pair[1][0].decode(), pair[2][0].decode()) for pair in map(fields, series[1])]
                assert len(dict(pairs)) == len(pairs), "duplicate label name"
                for sample in map(fields, series[2]):
                    self._store(dict(pairs), sample[1][0])
        except (AssertionError, UnicodeDecodeError) as error:
            body = json.dumps({"code": "invalid_argument", "message": str(error)})
            return 400, body.encode(), {"Content-Type": "application/json"}
        return b""

    def _store(self, labels, raw):
        profile = Profile(raw)
        _check(labels, profile, raw)
        profile.samples = [sample for sample in profile.samples if min(sample.values.values()) >= 0]
        if any(old.labels == labels and old.profile.time_nanos // 10**6 == profile.time_nanos // 10**6
               for old in self.pushes):
            self.duplicates += 1
        else:
            self.pushes.append(Push(labels, profile))

    def series(self, name, sample_type, **selection):
        """The total of each profile of a series, in the order of arrival."""
        return [push.profile.total(sample_type, **selection) for push in self.pushes
                if push.labels["__name__"] == name]
