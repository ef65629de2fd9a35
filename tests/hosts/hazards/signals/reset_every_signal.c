/* Resets, then ignores, every signal through each of libc's ways, and stays busy. */
#include "hazard.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static sighandler_t by_sigaction(int number, sighandler_t handler)
{
    struct sigaction action = {.sa_handler = handler}, old;
    return sigaction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

static void set_all(sighandler_t (*set)(int, sighandler_t), sighandler_t handler)
{
    for (int number = -1; number <= NSIG; number++) {
        sighandler_t old = set(number, handler);
        putchar(old == SIG_DFL ? 'd' : old == SIG_IGN ? 'i' : old == SIG_ERR ? 'e' : '?');
    }
    putchar('\n');
    spin_ms(15);
}

int main(void)
{
    sighandler_t (*ways[])(int, sighandler_t) = {by_sigaction, signal, sysv_signal, ssignal, sigset};
    for (int i = 0; i < COUNT(ways); i++) {
        set_all(ways[i], SIG_DFL);
        set_all(ways[i], SIG_IGN);
    }
    set_all(signal, SIG_DFL);
    CHECK(sigignore(SIGPROF) == 0 && siginterrupt(SIGPROF, 1) == 0);
    return finish();
}
