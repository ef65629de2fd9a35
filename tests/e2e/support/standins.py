"""Stand-ins for the members of a fleet: small profiles, and HTTP servers on loopback or a Unix socket."""
import contextlib
import http.client
import http.server
import socketserver
import threading
import time
import urllib.parse

from support import shim
from support.command import BLOCK, CPU, HEAP, SECOND, Maker


def profile(kind, samples, seconds=0, age=0, base=0x400000, **comments):
    """A gzipped profile. A sample is ("leaf;caller", values) and perhaps a dict of labels."""
    maker = Maker({"cpu": CPU, "heap": HEAP, "block": BLOCK}[kind], time.time_ns() - age * SECOND,
                  seconds * SECOND, comments=comments, start=base)
    for stack, values, *labels in samples:
        maker.add(reversed(stack.split(";")), *values, **dict(*labels))
    return maker.zipped()


def write_file(directory, kind, sequence, data, pid=4711):
    """Puts `data` in `directory` as the shim would. The run's id is the pid in hexadecimal."""
    path = directory / f"{kind}.app.{pid}.20260101T000000Z.{pid:08x}.{sequence:06}.pb.gz"
    (directory / "unfinished").write_bytes(data)
    return (directory / "unfinished").rename(path)


class _Handler(http.server.BaseHTTPRequestHandler):
    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        reply = self.server.reply(self) if callable(self.server.reply) else self.server.reply
        if reply is None:
            return
        status, body, *headers = (200, reply) if isinstance(reply, bytes) else reply
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **dict(*headers)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST = answer

    def log_message(self, *arguments):
        pass


def hang(request):
    """A reply that never comes."""
    request.server.closing.wait()


class Servers(contextlib.ExitStack):
    """Stops its servers at the end of a `with`."""

    def start(self, reply, socket_path=None, tls=None):
        """`reply` is a body, (status, body[, headers]), None to hang up, or a function of the request.

        The server has `url`, the `requests` so far, and `stop()`. Its `reply` may be replaced.
        """
        kind = socketserver.ThreadingUnixStreamServer if socket_path else socketserver.ThreadingTCPServer
        server = kind(str(socket_path) if socket_path else ("127.0.0.1", 0), _Handler, False)
        server.request_queue_size, server.daemon_threads = 1024, True
        server.server_bind()
        server.server_activate()
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.reply, server.requests, server.closing = reply, [], threading.Event()
        scheme = "https" if tls else "http"
        server.url = str(socket_path or f"{scheme}://127.0.0.1:{server.server_address[1]}")

        def stop():
            server.closing.set()
            server.shutdown()
            server.server_close()

        server.stop = stop
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self.callback(stop)
        return server


def dead_url():
    return f"http://127.0.0.1:{shim.free_port()}"


@contextlib.contextmanager
def serve(directory, **settings):
    """Yields the URL of `profshim serve`'s /debug/pprof/, and checks that it ends well when told to."""
    with shim.start([shim.COMMAND, "serve", directory, "--http=0"], None, **settings) as process:
        yield process.stdout.readline().strip()
        process.terminate()
        assert process.wait(60) == 0, process.stderr.read()


def get(url, headers=()):
    """The response, whatever its status, with its `body` read."""
    parts = urllib.parse.urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(parts.netloc, timeout=60)) as connection:
        connection.request("GET", url.partition(parts.netloc)[2], headers=dict(headers))
        response = connection.getresponse()
        response.body = response.read()
        return response
