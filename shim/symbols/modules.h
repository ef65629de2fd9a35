/* The modules that are, or once were, loaded. Records are never freed, and readers take no lock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/frame.h"

/* Call once, before anything else here. May run in a hook, before the shim's constructor. */
void modules_start(void);

/* Call around dlclose, on an ordinary thread, so that frames in the module keep their names. A forked child
 * with one thread does without the loader's lock, which a thread of its parent may have been holding. */
void modules_before_unload(bool is_lone_child);
void modules_after_unload(void);

/* Call in a forked child, where other threads may have vanished in the middle of an update. */
void modules_after_fork(void);

/* Ties fresh frames to the modules that are loaded now. Hook or signal handler. It costs one load and a
 * branch until the first dlclose. */
void modules_tag_frames(frame_t *frames, size_t count);

/* The module that a tagged frame was in, as far as the records tell. */
struct modules_owner {
    enum {
        MODULES_UNRECORDED, /* whatever is loaded there now */
        MODULES_RECORDED,
        MODULES_NONE, /* generated code */
    } kind;
    uint64_t identity;              /* see image_identity */
    const struct module_info *info; /* NULL until a dlclose has seen the module */
    uint64_t limit;                 /* higher addresses with the same tag may have another owner */
};

/* Safe anywhere. */
struct modules_owner modules_find_owner(frame_t frame);
