"""Threads, subprocess, multiprocessing, Ctrl-C and a C++ extension that throws."""
import concurrent.futures
import multiprocessing
import os
import signal
import subprocess
import time
import zlib

import throwing


def compress(seed):
    data = b"".join(b"%d," % (seed * n * n) for n in range(40000))
    return len(zlib.compress(data, 9))


def fail(way):
    try:
        throwing.fail(way)
    except (MemoryError, RuntimeError) as error:
        return repr(error)


if __name__ == "__main__":
    print(signal.getsignal(signal.SIGINT).__name__, signal.getsignal(signal.SIGPROF))
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(pool.map(compress, range(1, 5)))
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        print(list(pool.map(compress, range(1, 5))), sorted(set(pool.map(fail, [0, 1] * 300))))
        print(list(pool.map(subprocess.check_output, [["echo", str(n)] for n in range(5)])))
    with subprocess.Popen(["sleep", "60"]) as sleeper:
        sleeper.terminate()
    print(sleeper.returncode, throwing.keep())
    try:
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(60)
    except KeyboardInterrupt:
        print("interrupted")
