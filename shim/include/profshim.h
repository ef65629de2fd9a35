/* profshim's optional API, for C and C++.
 *
 * Include it and link nothing. Where libprofshim.so is not preloaded, or is not profiling this program, the
 * calls do nothing and return 0, unless they say otherwise.
 *
 * Each call returns 0 or an error number, leaves errno alone, copies the strings that it is given, and may be
 * made from any thread. A name is 1 to PROFSHIM_NAME_MAX bytes long; a null or longer one gives EINVAL. */
#ifndef PROFSHIM_H
#define PROFSHIM_H

#include <errno.h>
#include <stddef.h>
#include <unistd.h>

#define PROFSHIM_NAME_MAX 255

/* Inlined in every build, so that recorded stacks end in the caller. */
#define PROFSHIM_INLINE_ static __inline__ __attribute__((always_inline))

#ifdef __cplusplus
extern "C" {
#endif

/* Writes every enabled kind and every count profile, and returns when the files are there.
 * ENOSYS: no shim. ECANCELED: PROFSHIM_DIR is off, or the process is ending. Otherwise, why a write failed.
 */
PROFSHIM_INLINE_ int profshim_snapshot(void);

/* Stop and restart recording, in all threads. They do not nest: the last call wins. Frees are still followed
 * and count profiles are still kept, so that live values stay true. */
PROFSHIM_INLINE_ int profshim_pause(void);
PROFSHIM_INLINE_ int profshim_resume(void);

/* Puts a label on the calling thread's cpu and wall samples, in place of any with that key. Threads that it
 * creates inherit its labels. `key` and `value` are names, but an empty value removes the label.
 * EINVAL: also for the keys "thread" and "state". E2BIG: the thread has 32 other labels.
 * ENOMEM: too many distinct labels have been used, and the thread is left without this one. */
PROFSHIM_INLINE_ int profshim_set_label(const char *key, const char *value);

/* Removes all the calling thread's labels. */
PROFSHIM_INLINE_ int profshim_clear_labels(void);

/* Begins a region: a named slice on the calling thread's track in the trace. Regions nest. End every one that
 * you begin, even if it was refused, so that there is no need to test the result.
 * E2BIG: it is inside 64 others. */
PROFSHIM_INLINE_ int profshim_region_begin(const char *name);

/* Ends the calling thread's innermost region. EINVAL: it has none, or that one was refused. */
PROFSHIM_INLINE_ int profshim_region_end(void);

/* Adds an object to a count profile, under the caller's stack. The first add creates the profile, which is
 * then written like any other kind. `object` is any value that identifies it, and is never read through.
 * EINVAL: `profile` is not 1 to 63 of A-Z a-z 0-9 _ + -, or is the name of a built-in kind or route.
 * EEXIST: the object is there already. E2BIG: there are 128 other profiles. ENOMEM: the tables are full. */
PROFSHIM_INLINE_ int profshim_count_add(const char *profile, const void *object);

/* Removes an object from a count profile. ENOENT: it is not there. */
PROFSHIM_INLINE_ int profshim_count_remove(const char *profile, const void *object);

/* Writes something of the program's to `fd`, a file in memory, and leaves that open. Returns 0, or anything
 * else if it failed. It is called on a thread of the shim's, or by profshim_write_bundle on its caller's,
 * perhaps on both at once. It must return: no exception, no longjmp. */
typedef int profshim_writer(int fd, void *context);

/* Publishes a variable in /debug/vars and in bundles, in place of any of that name. What `writer` writes is
 * its value: JSON, or else a string. A null `writer` withdraws it. Once this has returned 0, the earlier
 * writer is not running, unless it is the caller. EINVAL: also for "cmdline", "memstats" and "profshim".
 * E2BIG: there are 256 other variables and sources. EBUSY: the change is made, but the earlier writer was
 * still running after 10 seconds. */
PROFSHIM_INLINE_ int profshim_publish_variable(const char *name, profshim_writer *writer, void *context);

/* The same for a data source: any bytes, which go into bundles as custom/NAME. */
PROFSHIM_INLINE_ int profshim_publish_source(const char *name, profshim_writer *writer, void *context);

/* Gathers a bundle and writes its zip to `fd`, which should be a blocking one. `options` is null, or as the
 * query of /debug/profiles: with "profile=5s&trace=1s" the call takes six seconds. Not for signal handlers.
 * ENOSYS: no shim. EINVAL: a bad value in `options`. Otherwise, why the write failed. */
PROFSHIM_INLINE_ int profshim_write_bundle(int fd, const char *options);

/* The rest is how the calls reach the shim. Names that end in an underscore are not for use.
 *
 * The shim answers one name of sysconf, which libc refuses without a system call, with the address of this
 * table. A weak symbol would not do, since some linkers settle it as null when they link a program.
 * Functions are only ever added at the end, so any header works with any shim. */
#define PROFSHIM_SYSCONF_NAME_ 0x70726f66

struct profshim_table_ {
    size_t size;
    int (*snapshot)(void);
    int (*pause)(void);
    int (*resume)(void);
    int (*set_label)(const char *key, const char *value);
    int (*clear_labels)(void);
    int (*region_begin)(const char *name);
    int (*region_end)(void);
    int (*count_add)(const char *profile, const void *object);
    int (*count_remove)(const char *profile, const void *object);
    int (*publish_variable)(const char *name, profshim_writer *writer, void *context);
    int (*publish_source)(const char *name, profshim_writer *writer, void *context);
    int (*write_bundle)(int fd, const char *options);
};

#ifdef __cplusplus
#define PROFSHIM_TABLE_AT_(address) reinterpret_cast<const profshim_table_ *>(address)
#else
#define PROFSHIM_TABLE_AT_(address) ((const struct profshim_table_ *)(address))
#endif

/* The table's address, or -1. */
static __inline__ long profshim_find_(void)
{
    static long known;
    long address = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (__builtin_expect(!address, 0)) {
        int saved_errno = errno;
        address = sysconf(PROFSHIM_SYSCONF_NAME_);
        errno = saved_errno;
        __atomic_store_n(&known, address, __ATOMIC_RELAXED);
    }
    return address;
}

/* The empty asm keeps the call from becoming a jump, which would take the caller off the stack. */
#define PROFSHIM_FORWARD_(function, arguments, without_shim)                                                 \
    long address = profshim_find_();                                                                         \
    int error = (without_shim);                                                                              \
    if (address != -1 && PROFSHIM_TABLE_AT_(address)->size > offsetof(struct profshim_table_, function)) {   \
        error = PROFSHIM_TABLE_AT_(address)->function arguments;                                             \
        __asm__ __volatile__("");                                                                            \
    }                                                                                                        \
    return error

PROFSHIM_INLINE_ int profshim_snapshot(void)
{
    PROFSHIM_FORWARD_(snapshot, (), ENOSYS);
}

PROFSHIM_INLINE_ int profshim_pause(void)
{
    PROFSHIM_FORWARD_(pause, (), 0);
}

PROFSHIM_INLINE_ int profshim_resume(void)
{
    PROFSHIM_FORWARD_(resume, (), 0);
}

PROFSHIM_INLINE_ int profshim_set_label(const char *key, const char *value)
{
    PROFSHIM_FORWARD_(set_label, (key, value), 0);
}

PROFSHIM_INLINE_ int profshim_clear_labels(void)
{
    PROFSHIM_FORWARD_(clear_labels, (), 0);
}

PROFSHIM_INLINE_ int profshim_region_begin(const char *name)
{
    PROFSHIM_FORWARD_(region_begin, (name), 0);
}

PROFSHIM_INLINE_ int profshim_region_end(void)
{
    PROFSHIM_FORWARD_(region_end, (), 0);
}

PROFSHIM_INLINE_ int profshim_count_add(const char *profile, const void *object)
{
    PROFSHIM_FORWARD_(count_add, (profile, object), 0);
}

PROFSHIM_INLINE_ int profshim_count_remove(const char *profile, const void *object)
{
    PROFSHIM_FORWARD_(count_remove, (profile, object), 0);
}

PROFSHIM_INLINE_ int profshim_publish_variable(const char *name, profshim_writer *writer, void *context)
{
    PROFSHIM_FORWARD_(publish_variable, (name, writer, context), 0);
}

PROFSHIM_INLINE_ int profshim_publish_source(const char *name, profshim_writer *writer, void *context)
{
    PROFSHIM_FORWARD_(publish_source, (name, writer, context), 0);
}

PROFSHIM_INLINE_ int profshim_write_bundle(int fd, const char *options)
{
    PROFSHIM_FORWARD_(write_bundle, (fd, options), ENOSYS);
}

#ifdef __cplusplus
}
#endif

#endif
