/* pthread_kill, for a host that sends SIGPROF to its own threads. */
#include <pthread.h>

#include "arch_versions.h"
#include "base/next.h"
#include "process/owed_signal.h"

/* The two versions differ in what they return for a thread that has ended. */
#define SIGNALS_SEND_HOOK(name, symbol_version, version)                                                     \
    EXPORT int name(pthread_t thread, int number);                                                           \
    __asm__(".symver " #name ", pthread_kill" symbol_version);                                               \
    int name(pthread_t thread, int number)                                                                   \
    {                                                                                                        \
        if (UNLIKELY(number == SIGPROF) && owed_signal_send(thread))                                         \
            return 0;                                                                                        \
        return NEXT_AS(__typeof__(&(name)), "pthread_kill", version)(thread, number);                        \
    }

SIGNALS_SEND_HOOK(hook_pthread_kill, "@@GLIBC_2.34", NULL)
SIGNALS_SEND_HOOK(hook_pthread_kill_old, "@" ARCH_FIRST_VERSION, ARCH_FIRST_VERSION)
