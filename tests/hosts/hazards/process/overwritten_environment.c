/* Starting programs leaves the environment alone. Then the host writes a title over its arguments and
 * environment, as servers do. */
#include <spawn.h>

#include "hazard.h"

static uint64_t hash_environment(void)
{
    uint64_t hash = (uintptr_t)environ;
    for (char **entry = environ; *entry; entry++)
        for (const char *c = *entry; *c; c++)
            hash = hash * 31 + (uintptr_t)c + (unsigned char)*c;
    return hash;
}

int main(UNUSED int argc, char **argv, char **initial)
{
    uint64_t before = hash_environment();
    pid_t child;
    CHECK(posix_spawnp(&child, "true", NULL, NULL, (char *[]){"true", NULL}, environ) == 0);
    CHECK(wait_status(child) == 0 && system("true") == 0);
    CHECK(execlp("no-such-program", "none", NULL) == -1 && errno == ENOENT);
    CHECK(hash_environment() == before);

    memset(argv[0], '/', strlen(argv[0]));
    for (char **entry = initial; *entry; entry++)
        memset(*entry, '#', strlen(*entry));
    CHECK(clearenv() == 0 && chdir("/") == 0);
    CHECK(execlp("no-such-program", "none", NULL) == -1 && errno == ENOENT);
    return finish();
}
