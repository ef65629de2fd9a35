/* With --wrap=next_find, hides what glibc gained in 2.35. */
#include <string.h>

void *__real_next_find(const char *name, const char *version);
void *__wrap_next_find(const char *name, const char *version);

void *__wrap_next_find(const char *name, const char *version)
{
    return strcmp(name, "_dl_find_object") == 0 ? NULL : __real_next_find(name, version);
}
