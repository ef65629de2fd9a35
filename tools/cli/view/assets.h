/* The files of tools/viewer. embed.cmake writes the table. */
#pragma once

#include <string.h>

struct asset {
    const char *name; /* without its folder */
    const char *text;
};

/* Ends with {0}. */
extern const struct asset view_assets[];

/* The text of a file that is known to be there. */
static inline const char *asset_text(const char *name)
{
    const struct asset *asset = view_assets;
    while (strcmp(asset->name, name) != 0)
        asset++;
    return asset->text;
}
