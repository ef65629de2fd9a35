/* The hooked functions that have two behaviours in glibc on x86_64. Each version is exported and forwarded.
 */
#pragma once

#define ARCH_FIRST_VERSION "GLIBC_2.2.5"
#define ARCH_OLD_VERSION ARCH_FIRST_VERSION
#define ARCH_COND_VERSION "@@GLIBC_2.3.2"
#define ARCH_SPAWN_VERSION "@@GLIBC_2.15"

/* Declares hook_NAME, and exports it as `symbol`, a name and a version. */
#define ARCH_VERSIONED(name, like, symbol)                                                                   \
    EXPORT __typeof__(like) hook_##name;                                                                     \
    __asm__(".symver hook_" #name ", " symbol)
