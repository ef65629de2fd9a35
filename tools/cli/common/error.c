#include "tools/cli/common/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "tools/cli/common/terminal.h"

bool error_set(struct error *error, const char *format, ...)
{
    struct error formatted; /* an argument may be the old message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(formatted.message, sizeof formatted.message, format, arguments);
    va_end(arguments);
    *error = formatted;
    return false;
}

bool error_prefix(struct error *error, const char *context)
{
    return error_set(error, "%.1024s: %s", context, error->message);
}

void complain(const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    char *safe = terminal_escape(message);
    progress_clear();
    fprintf(stderr, "profshim: %s\n", safe);
    free(safe);
}

int error_report(const struct error *error)
{
    complain("%s", error->message);
    return STATUS_FAILED;
}
