/* On aarch64 every hooked function but pthread_kill has one behaviour. */
#pragma once

#define ARCH_FIRST_VERSION "GLIBC_2.17"
#define ARCH_COND_VERSION ""
#define ARCH_SPAWN_VERSION ""

/* Declares hook_NAME, and exports it as `symbol`. */
#define ARCH_VERSIONED(name, like, symbol) EXPORT __typeof__(like) hook_##name __asm__(symbol)
