/* C++ and Rust symbols, as people write them. */
#pragma once

/* The short form that pprof shows, to free(). A name that is not mangled comes back as it is. */
char *demangle(const char *symbol);
