"""A pytest plugin that runs the end-to-end tests' hosts, built for aarch64, under qemu-user."""
from support import shim

MACHINES = {
    "plain": ["-cpu", "cortex-a72"],
    "signing": ["-cpu", "max,pauth-impdef=on"],
    "large_pages": ["-cpu", "cortex-a72", "-p", "65536"],
}


def pytest_addoption(parser):
    parser.addoption("--machine", choices=MACHINES)


def pytest_configure(config):
    qemu = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", *MACHINES[config.option.machine]]
    start_natively = shim.start

    def start(argv, out, env=None, popen=None, **settings):
        if out is not None:
            # The library is for the guest, not for the emulator.
            argv = [*qemu, "-E", f"LD_PRELOAD={shim.LIBRARY}", *argv]
            env = dict(env or {}, LD_PRELOAD="")
        return start_natively(argv, out, env, popen, **settings)

    shim.start = start
