#include "tools/cli/common/units.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum dimension { SIZE, TIME };

struct unit {
    const char *symbol;
    const char *names[2]; /* as profiles spell it, less a plural "s" */
    double size;          /* in bytes or nanoseconds */
    enum dimension dimension;
};

/* Each dimension's from small to large. */
static const struct unit units[] = {
    {"B", {"byte", "b"}, 1, SIZE},
    {"KiB", {"kilobyte", "kb"}, 0x1p10, SIZE},
    {"MiB", {"megabyte", "mb"}, 0x1p20, SIZE},
    {"GiB", {"gigabyte", "gb"}, 0x1p30, SIZE},
    {"TiB", {"terabyte", "tb"}, 0x1p40, SIZE},
    {"PiB", {"petabyte", "pb"}, 0x1p50, SIZE},
    {"ns", {"nanosecond", "ns"}, 1, TIME},
    {"us", {"microsecond", "us"}, 1e3, TIME},
    {"ms", {"millisecond", "ms"}, 1e6, TIME},
    {"s", {"second", "sec"}, 1e9, TIME},
    {"h", {"hour", "hr"}, 3600e9, TIME},
};
static const struct unit *const units_end = units + sizeof units / sizeof *units;

static bool spells(const char *text, const char *name)
{
    size_t length = strlen(name);
    return strncasecmp(text, name, length) == 0 && (!text[length] || strcasecmp(text + length, "s") == 0);
}

static const struct unit *find_unit(const char *text)
{
    for (const struct unit *unit = units; unit < units_end; unit++)
        if (!strcasecmp(text, unit->symbol) || spells(text, unit->names[0]) || spells(text, unit->names[1]))
            return unit;
    return NULL;
}

static struct figure format_count(const char *sign, double count)
{
    struct figure figure;
    if (count >= 1e20 || (count < 100 && count != floor(count))) {
        snprintf(figure.text, sizeof figure.text, "%s%.3g", sign, count);
        return figure;
    }
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%.0f", count);
    char *end = stpcpy(figure.text, sign);
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    *end = '\0';
    return figure;
}

static struct figure format(const char *plus, double value, const char *unit_name)
{
    if (value == 0)
        return (struct figure){"0"};
    const char *sign = value < 0 ? "-" : plus;
    const struct unit *given = find_unit(unit_name);
    if (!given)
        return format_count(sign, fabs(value));
    double amount = fabs(value) * given->size;
    const struct unit *shown = given;
    for (const struct unit *unit = units; unit < units_end; unit++)
        if (unit->dimension == given->dimension && (unit->size == 1 || amount >= 0.9995 * unit->size))
            shown = unit;
    amount /= shown->size;
    int decimals = shown->size == 1 && amount >= 1 ? 0 : (amount < 9.995) + (amount < 99.95);
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%s%.*f %s", sign, decimals, amount, shown->symbol);
    return figure;
}

struct figure units_format(double value, const char *unit)
{
    return format("", value, unit);
}

struct figure units_format_change(double value, const char *unit)
{
    return format("+", value, unit);
}

double units_ratio(const char *from, const char *to)
{
    const struct unit *old = find_unit(from), *new = find_unit(to);
    if (old && new)
        return old->dimension == new->dimension ? old->size / new->size : 0;
    return strcmp(from, to) == 0;
}
