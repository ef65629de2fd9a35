/* Thread creation. */
#include <pthread.h>
#include <threads.h>

#include "base/next.h"
#include "process/threads.h"

EXPORT int pthread_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*function)(void *),
                          void *argument)
{
    struct thread *thread = threads_before_create((void *)function, argument);
    int error = NEXT(pthread_create)(handle, attributes, thread ? threads_enter : function,
                                     thread ? thread : argument);
    threads_after_create(thread, error == 0);
    return error;
}

EXPORT int thrd_create(thrd_t *handle, thrd_start_t function, void *argument)
{
    struct thread *thread = threads_before_create((void *)function, argument);
    int result = NEXT(thrd_create)(handle, thread ? (thrd_start_t)(void *)threads_enter : function,
                                   thread ? thread : argument);
    threads_after_create(thread, result == thrd_success);
    return result;
}
