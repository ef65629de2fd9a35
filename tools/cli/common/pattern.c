#include "tools/cli/common/pattern.h"

#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "tools/cli/common/memory.h"

/* Profiles carry patterns too, and glibc's compiler takes memory and stack in proportion to a pattern's
 * length with its repeats written out. pprof's own longest has under 2,000 characters. */
enum { MAX_EXPANDED_LENGTH = 16384 };

struct pattern {
    regex_t regex;
};

static bool is_too_large(const char *text)
{
    double length = (double)strlen(text);
    for (const char *at = text; *at; at++) {
        char *end;
        if (*at == '{') {
            double least = (double)strtoul(at + 1, &end, 10);
            double most = *end == ',' ? (double)strtoul(end + 1, NULL, 10) : 0;
            length *= 1 + (most > least ? most : least);
        } else if (*at == '+' && at > text && strchr(")+*?}", at[-1])) {
            length *= 2;
        }
    }
    return length > MAX_EXPANDED_LENGTH;
}

/* In POSIX's terms, to free(). */
static char *translate(const char *text, enum pattern_reach reach)
{
    char *posix = memory_zeroed(strlen(text) + 2, sizeof "[0-9]");
    char *end = stpcpy(posix, reach == PATTERN_WHOLE ? "^(" : "");
    while (*text) {
        if (strncmp(text, "(?:", 3) == 0) {
            *end++ = '(';
            text += 3;
        } else if (strncmp(text, "\\d", 2) == 0) {
            end = stpcpy(end, "[0-9]");
            text += 2;
        } else if (text[0] == '\\' && isdigit((unsigned char)text[1])) {
            text++; /* pprof has no back references, and they can take for ever */
        } else {
            size_t length = text[0] == '\\' && text[1] ? 2 : 1;
            end = mempcpy(end, text, length);
            text += length;
        }
    }
    stpcpy(end, reach == PATTERN_WHOLE ? ")$" : "");
    return posix;
}

struct pattern *pattern_new(const char *text, enum pattern_reach reach, struct error *error)
{
    if (is_too_large(text)) {
        error_set(error, "the regular expression is too large");
        return NULL;
    }
    bool ignores_case = strncmp(text, "(?i)", 4) == 0;
    char *posix = translate(ignores_case ? text + 4 : text, reach);
    struct pattern *pattern = memory_zeroed(1, sizeof *pattern);
    int failure = regcomp(&pattern->regex, posix, REG_EXTENDED | REG_NOSUB | (ignores_case ? REG_ICASE : 0));
    free(posix);
    if (!failure)
        return pattern;
    char cause[128];
    regerror(failure, &pattern->regex, cause, sizeof cause);
    error_set(error, "'%s' is not a regular expression: %s", text, cause);
    free(pattern);
    return NULL;
}

void pattern_free(struct pattern *pattern)
{
    if (pattern)
        regfree(&pattern->regex);
    free(pattern);
}

bool pattern_matches(const struct pattern *pattern, const char *text)
{
    return pattern && regexec(&pattern->regex, text, 0, NULL, 0) == 0;
}
