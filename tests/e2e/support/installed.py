"""What must hold of an installed profshim. Each check takes a function that runs a bash script in a scratch
directory and returns all that it printed."""
import re

from support import shim

VERSION = re.search(r"project\(profshim VERSION (\S+)", (shim.SOURCE / "CMakeLists.txt").read_text())[1]
CONSUMER = """cat >app.c <<'END'
#include <profshim.h>
int main(void) { return profshim_snapshot() == ENOSYS ? 7 : 0; }
END
"""


def check_command(run, prefix):
    assert run(f"{prefix}/bin/profshim --version") == f"profshim {VERSION}\n"
    loaded = run(f"{prefix}/bin/profshim run --dir ran -- cat /proc/self/maps")
    assert re.search(rf" {prefix}/lib\S*/libprofshim.so\n", loaded)
    assert run(f"zcat ran/heap.cat.* | grep -ao 'profshim={VERSION}'") == f"profshim={VERSION}\n"


def check_notices(run, prefix):
    notices = run(f"cd {prefix}/share/doc/profshim/notices && grep -il copyright *")
    assert notices.split() == ["libiberty", "protobuf-c", "zlib"]


def check_pkg_config(run, prefix):
    printed = run(CONSUMER + f"""
        export PKG_CONFIG_PATH=$(dirname "$(find {prefix}/lib* -name profshim.pc)")
        pkg-config --modversion profshim
        cc app.c $(pkg-config --cflags --libs profshim) -o app
        ./app || echo $?
        LD_PRELOAD=$(pkg-config --variable=preload profshim) ./app""")
    assert printed.split() == [VERSION, "7"]


def check_find_package(run, prefix):
    assert run(CONSUMER + f"""
        printf '%s\\n' 'cmake_minimum_required(VERSION 3.16)' 'project(app C)' \\
            'find_package(profshim {VERSION} REQUIRED)' 'add_executable(app app.c)' \\
            'target_link_libraries(app PRIVATE profshim::profshim)' \\
            'file(WRITE preload ${{profshim_PRELOAD}})' >CMakeLists.txt
        rm -rf consumer
        cmake -S . -B consumer -DCMAKE_PREFIX_PATH={prefix} >/dev/null && cmake --build consumer >/dev/null
        LD_PRELOAD=$(cat preload) consumer/app""") == ""


def check_completion(run, prefix):
    def complete(*words):
        return run(f"""
            source {prefix}/share/bash-completion/completions/profshim
            COMP_WORDS=(profshim {' '.join(words)}) COMP_CWORD={len(words)}
            _profshim {prefix}/bin/profshim "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
            echo "${{COMPREPLY[@]}}" """).split()

    assert complete("sna") == ["snapshot"]
    assert complete("run", "--heap-i") == ["--heap-interval"]
    assert complete("top", "--kind", "he") == ["heap"]
