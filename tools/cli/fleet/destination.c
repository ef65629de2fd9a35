#include "tools/cli/fleet/destination.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/cli/common/memory.h"

bool destination_check_file(const char *path, struct error *error)
{
    if (strcmp(path, "-") == 0)
        return !isatty(STDOUT_FILENO) || error_set(error, "will not write binary data to a terminal");
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return !S_ISDIR(status.st_mode) || error_set(error, "cannot write %s: %s", path, strerror(EISDIR));
    char *copy = memory_format("%s", path);
    bool writable = access(dirname(copy), W_OK | X_OK) == 0 ||
                    error_set(error, "cannot write %s: %s", path, strerror(errno));
    free(copy);
    return writable;
}

bool destination_make_directory(const char *path, struct error *error)
{
    char *prefix = memory_format("%s/", path);
    int cause = 0;
    for (char *slash = prefix; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(prefix, 0750) != 0 && errno != EEXIST && !cause)
            cause = errno;
        *slash = '/';
    }
    /* The final slash makes this fail on anything but a directory. */
    bool made = (*path && access(prefix, W_OK | X_OK) == 0) ||
                error_set(error, "cannot write in %s: %s", path, strerror(cause ? cause : errno));
    free(prefix);
    return made;
}
