/* C++'s operator new and delete, under their mangled names. An allocator's own versions bypass malloc. */
#include <stdlib.h>
#include <string.h>

#include "hooks/allocation.h"

/* A function that only a C++ runtime defines. */
#define NEW_RUNTIME_MARK "_ZSt17__throw_bad_allocv"

/* A host that starts with no C++ runtime has these hooks withdrawn. Should one be reached all the same, the
 * runtime is in no scope that we can forward to for good. Then malloc serves, and the runtime is looked for
 * only when that fails, to run the new-handler and to throw. */
static void *new_without_runtime(const char *name, size_t size, size_t alignment, const void *second,
                                 const void *third)
{
    size = size ? size : 1;
    void *block = NULL;
    if (!alignment)
        block = malloc(size);
    else if (posix_memalign(&block, MAX_OF(alignment, sizeof(void *)), size) != 0)
        block = NULL;
    if (block)
        return block;
    void *runtimes = next_find_beside(name, NEW_RUNTIME_MARK);
    if (!runtimes)
        runtimes = next_find_beside(name, name);
    return runtimes ? ((void *(*)(size_t, const void *, const void *))runtimes)(size, second, third) : NULL;
}

static bool new_is_runtimes(const char *name)
{
    const char *provider = next_provider(name);
    return provider && !next_provider_before_shim(name) &&
           (strstr(provider, "libstdc++.so") || strstr(provider, "libc++.so") ||
            strstr(provider, "libc++abi.so"));
}

/* The runtime's forms end in malloc, or in the executable's own operator new, which may carve blocks out of
 * what malloc has counted already. */
#define NEW_HOOK(name, parameters, arguments, alignment, second, third)                                      \
    static void *name##_fallback parameters                                                                  \
    {                                                                                                        \
        return new_without_runtime(#name, size, alignment, (const void *)(second), third);                   \
    }                                                                                                        \
    ALLOCATION_ROUTE_UNLESS(new_is_runtimes(#name), name, parameters, arguments, size,                       \
                            next_find_or(#name, (void *)name##_fallback))                                    \
    ALLOCATION_EXPORT(name, parameters, arguments)

#define NEW_HOOKS(stem)                                                                                      \
    NEW_HOOK(stem, (size_t size), (size), 0, NULL, NULL)                                                     \
    NEW_HOOK(stem##RKSt9nothrow_t, (size_t size, const void *tag), (size, tag), 0, tag, NULL)                \
    NEW_HOOK(stem##St11align_val_t, (size_t size, size_t align), (size, align), align, align, NULL)          \
    NEW_HOOK(stem##St11align_val_tRKSt9nothrow_t, (size_t size, size_t align, const void *tag),              \
             (size, align, tag), align, align, tag)

NEW_HOOKS(_Znwm)
NEW_HOOKS(_Znam)

/* The runtime's forms call each other and then free, each time through a hook of ours. Where nothing else
 * would come between, go straight to the real free. */
static void *new_find_delete(const char *name)
{
    static const char basic_forms[][24] = {"_ZdlPv", "_ZdaPv", "_ZdlPvSt11align_val_t",
                                           "_ZdaPvSt11align_val_t"};
    bool ends_in_free = new_is_runtimes(name) && !next_provider_before_shim("free");
    for (size_t i = 0; i < COUNT_OF(basic_forms); i++)
        ends_in_free = ends_in_free && new_is_runtimes(basic_forms[i]);
    return ends_in_free ? next_find("free", NULL) : next_find_or(name, next_find_first("free"));
}

#define DELETE_HOOK(name, parameters, arguments)                                                             \
    RELEASE_HOOK(name, parameters, arguments, new_find_delete(#name))

#define DELETE_HOOKS(stem)                                                                                   \
    DELETE_HOOK(stem, (void *block), (block))                                                                \
    DELETE_HOOK(stem##m, (void *block, size_t size), (block, size))                                          \
    DELETE_HOOK(stem##RKSt9nothrow_t, (void *block, const void *tag), (block, tag))                          \
    DELETE_HOOK(stem##St11align_val_t, (void *block, size_t align), (block, align))                          \
    DELETE_HOOK(stem##mSt11align_val_t, (void *block, size_t size, size_t align), (block, size, align))      \
    DELETE_HOOK(stem##St11align_val_tRKSt9nothrow_t, (void *block, size_t align, const void *tag),           \
                (block, align, tag))

DELETE_HOOKS(_ZdlPv)
DELETE_HOOKS(_ZdaPv)
