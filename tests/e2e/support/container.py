"""As much of a rootless container as it takes to hide files and the network from the command."""
import subprocess

import pytest


def in_container(private, script):
    """The argv that runs `script` with a network of its own and an empty tmpfs over `private`."""
    shell = ["unshare", "--user", "--map-root-user", "--net", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs none {private}"
    if subprocess.run([*shell, mount], capture_output=True).returncode:
        pytest.skip("namespaces cannot be made here")
    return [*shell, f"{mount} && {script}"]
