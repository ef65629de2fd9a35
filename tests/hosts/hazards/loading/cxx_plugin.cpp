/* C++ for a C host, which loads it privately. Each function returns 1 if the language worked. */
#include <new>
#include <stdexcept>
#include <string>

#include "hazard.h"

static int handler_calls, destructor_calls;

struct Counted {
    ~Counted()
    {
        destructor_calls++;
    }
};

template <typename Attempt> static bool is_refused(Attempt attempt)
{
    handler_calls = 0;
    std::set_new_handler([] {
        if (++handler_calls == 3)
            std::set_new_handler(nullptr);
    });
    try {
        void *volatile block = attempt();
        (void)block;
        return false;
    } catch (const std::bad_alloc &) {
        return handler_calls == 3;
    }
}

extern "C" int plugin_throws()
{
    try {
        throw std::runtime_error(std::string(100, 'x'));
    } catch (const std::exception &error) {
        return strlen(error.what()) == 100;
    }
}

extern "C" int plugin_cancels()
{
    destructor_calls = 0;
    pthread_t thread = start_thread(
        [](void *) -> void * {
            Counted counted;
            for (;;)
                sleep(1000);
        },
        nullptr);
    pthread_cancel(thread);
    return join_thread(thread) == PTHREAD_CANCELED && destructor_calls == 1;
}

extern "C" int plugin_runs_out()
{
    static volatile size_t too_much = SIZE_MAX / 4;
    void *volatile refused = operator new(too_much, std::nothrow);
    return !refused && is_refused([] { return operator new(too_much); }) &&
           is_refused([] { return operator new[](too_much); }) &&
           is_refused([] { return operator new(too_much, std::align_val_t(256)); });
}

extern "C" int plugin_keeps_block()
{
    static char *volatile kept;
    kept = new char[EVIDENCE_BYTES];
    return kept != nullptr;
}
