#include "tools/cli/view/picture.h"

#include <math.h>
#include <stdlib.h>

#include "tools/cli/common/terminal.h"
#include "tools/cli/common/units.h"
#include "tools/cli/view/assets.h"

enum {
    WIDTH = 1200,
    MARGIN = 10,
    HEADING_HEIGHT = 58,
    ROW_HEIGHT = 20,
    PADDING = 4,
    MAX_ROWS = 4096,   /* four times the shim's deepest stack; it bounds the recursion */
    MODULE_COLOURS = 9 /* in theme.css */
};

#define CHARACTER_WIDTH 6.65 /* of a monospace font at 11 px */
#define MIN_FRAME_WIDTH 1.0
#define ROOT UINT32_MAX

struct picture {
    const struct graph *graph;
    const char *unit;
    double *net;     /* by stack */
    uint32_t *order; /* the stacks that have a value, sorted */
    size_t count;
    double grown, shrunk;
    bool is_signed;
    uint32_t ranked[MODULE_COLOURS]; /* the heaviest modules */
    size_t ranked_count;
    struct bytes out;
    size_t rows;
};

struct box {
    uint32_t name;
    size_t row;
    size_t first, end; /* in `order` */
    double left, extent, total, self;
};

__attribute__((format(printf, 2, 3))) static void put(struct picture *picture, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    bytes_append_string(&picture->out, text);
}

/* Writes any bytes as XML text of at most `room` characters, and returns how many that took. */
static size_t put_text(struct picture *picture, const char *raw, size_t room)
{
    char *text = terminal_escape(raw);
    size_t length = 0;
    for (const char *at = text; *at; at++)
        length += (*at & 0xc0) != 0x80;
    size_t kept = length > room ? room - 1 : length;
    const char *at = text;
    for (size_t i = 0; i < kept; i++) {
        size_t size = 1;
        while ((at[size] & 0xc0) == 0x80)
            size++;
        if (strchr("<>&", *at))
            put(picture, "&#%d;", *at);
        else if (!strncmp(at, "\xef\xbf\xbe", 3) || !strncmp(at, "\xef\xbf\xbf", 3))
            put(picture, "&#xfffd;"); /* XML forbids these two */
        else
            bytes_append(&picture->out, at, size);
        at += size;
    }
    if (kept < length)
        put(picture, "…");
    free(text);
    return length > room ? room : length;
}

/* The light theme's "#rrggbb", to be printed with %.7s. */
static const char *colour(const char *name)
{
    char key[32];
    int length = snprintf(key, sizeof key, "--%s: ", name);
    return strstr(asset_text("theme.css"), key) + length;
}

static const char *module_colour(const struct picture *picture, uint32_t module)
{
    size_t rank = 0;
    while (rank < picture->ranked_count && picture->ranked[rank] != module)
        rank++;
    char name[32];
    snprintf(name, sizeof name, "module-%zu", rank);
    return colour(!module ? "neutral" : rank < picture->ranked_count ? name : "module-other");
}

static struct figure amount(const struct picture *picture, double value)
{
    return (picture->is_signed ? units_format_change : units_format)(value, picture->unit);
}

static size_t depth_of(const struct graph *graph, uint32_t stack)
{
    return graph->stack_start[stack + 1] - graph->stack_start[stack];
}

static uint32_t name_at(const struct graph *graph, uint32_t stack, size_t depth)
{
    return graph->frames[graph->stack_start[stack] + depth];
}

/* By name, and a stack after those that go on from it. */
static int compare_stacks(const void *left, const void *right, void *context)
{
    const struct graph *graph = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    size_t a_depth = depth_of(graph, a), b_depth = depth_of(graph, b);
    for (size_t i = 0; i < a_depth && i < b_depth; i++)
        if (name_at(graph, a, i) != name_at(graph, b, i))
            return strcmp(graph->names.strings[name_at(graph, a, i)],
                          graph->names.strings[name_at(graph, b, i)]);
    return (a_depth < b_depth) - (a_depth > b_depth);
}

static void sum_stacks(struct picture *picture, size_t column)
{
    const struct graph *graph = picture->graph;
    for (size_t i = 0; i < graph->sample_count; i++)
        picture->net[graph->stack_of[i]] +=
            graph->values[i * graph->column_count + column] * (i < graph->base_count ? -1 : 1);
    for (uint32_t stack = 0; stack < graph->stack_count; stack++) {
        picture->grown += fmax(picture->net[stack], 0);
        picture->shrunk += fmax(-picture->net[stack], 0);
        if (picture->net[stack] != 0)
            picture->order[picture->count++] = stack;
    }
    picture->is_signed = graph->comparison != GRAPH_ALONE || picture->shrunk > 0;
    qsort_r(picture->order, picture->count, sizeof *picture->order, compare_stacks, (void *)graph);
}

static void rank_modules(struct picture *picture)
{
    const struct graph *graph = picture->graph;
    double *weight = memory_zeroed(graph->modules.count, sizeof *weight);
    for (uint32_t stack = 0; stack < graph->stack_count; stack++)
        for (size_t i = 0; i < depth_of(graph, stack); i++)
            weight[graph->module_of[name_at(graph, stack, i)]] += picture->net[stack];
    weight[0] = 0;
    while (picture->ranked_count < MODULE_COLOURS) {
        uint32_t heaviest = 0;
        for (uint32_t module = 1; module < graph->modules.count; module++)
            if (weight[module] > weight[heaviest])
                heaviest = module;
        if (!heaviest)
            break;
        weight[heaviest] = 0;
        picture->ranked[picture->ranked_count++] = heaviest;
    }
    free(weight);
}

static void put_label(struct picture *picture, const char *name, const char *figure, double x, double width,
                      size_t y)
{
    size_t room = (size_t)fmax(0, (width - 2 * PADDING) / CHARACTER_WIDTH);
    if (room < 3)
        return;
    put(picture, "<text x=\"%.1f\" y=\"%zu\">", x + PADDING, y);
    size_t used = put_text(picture, name, room);
    put(picture, "</text>");
    if (used + 2 + strlen(figure) <= room)
        put(picture, "<text x=\"%.1f\" y=\"%zu\" text-anchor=\"end\" opacity=\".7\">%s</text>",
            x + width - PADDING, y, figure);
}

static void put_box(struct picture *picture, const struct box *box, double scale)
{
    const struct graph *graph = picture->graph;
    const char *name = box->name == ROOT ? "all" : graph->names.strings[box->name];
    const char *fill = module_colour(picture, box->name == ROOT ? 0 : graph->module_of[box->name]);
    double opacity = box->name == ROOT ? 1 : 0.72 + 0.07 * (double)(hash_bytes(0, name, strlen(name)) % 5);
    if (picture->is_signed) {
        fill = colour(box->total > 0 ? "grown" : box->total < 0 ? "shrunk" : "neutral");
        opacity = 0.35 + 0.65 * fabs(box->total) / box->extent;
    }
    double x = MARGIN + box->left * scale, width = box->extent * scale;
    size_t y = HEADING_HEIGHT + box->row * ROW_HEIGHT;
    put(picture, "<g><title>");
    put_text(picture, name, SIZE_MAX);
    put(picture, "\ntotal %s (%.1f%%), self %s</title>", amount(picture, box->total).text,
        100 * fabs(box->total) / (picture->grown + picture->shrunk), amount(picture, box->self).text);
    put(picture,
        "<rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" fill=\"%.7s\" fill-opacity=\"%.2f\"/>", x, y,
        width - fmin(1, width / 3), ROW_HEIGHT - 1, fill, opacity);
    put_label(picture, name, amount(picture, box->total).text, x, width, y + 13);
    put(picture, "</g>\n");
    if (box->row >= picture->rows)
        picture->rows = box->row + 1;
}

/* Draws the frame that order[box.first] has in this row, with all below it. Returns the box as it came out.
 */
/* NOLINTNEXTLINE(misc-no-recursion): MAX_ROWS bounds it. */
static struct box put_tree(struct picture *picture, struct box box, size_t limit)
{
    const struct graph *graph = picture->graph;
    for (box.end = box.first; box.end < limit; box.end++) {
        uint32_t stack = picture->order[box.end];
        if (box.row && (depth_of(graph, stack) < box.row || name_at(graph, stack, box.row - 1) != box.name))
            break;
        box.extent += fabs(picture->net[stack]);
        box.total += picture->net[stack];
        box.self += depth_of(graph, stack) == box.row ? picture->net[stack] : 0;
    }
    double scale = (WIDTH - 2 * MARGIN) / (picture->grown + picture->shrunk);
    if (box.extent * scale < MIN_FRAME_WIDTH || box.row == MAX_ROWS)
        return box;
    put_box(picture, &box, scale);
    struct box child = {.end = box.first, .left = box.left};
    while (child.end < box.end && depth_of(graph, picture->order[child.end]) > box.row) {
        struct box next = {.name = name_at(graph, picture->order[child.end], box.row),
                           .row = box.row + 1,
                           .first = child.end,
                           .left = child.left + child.extent};
        child = put_tree(picture, next, box.end);
    }
    return box;
}

static void put_key(struct picture *picture, const char *fill, const char *text, double *x)
{
    enum { SWATCH = 10, GAP = 16, LONGEST = 40 };
    if (*x + SWATCH + fmin(LONGEST, (double)strlen(text)) * CHARACTER_WIDTH > WIDTH - MARGIN)
        return;
    put(picture, "<rect x=\"%.1f\" y=\"36\" width=\"%d\" height=\"%d\" fill=\"%.7s\"/>", *x, SWATCH, SWATCH,
        fill);
    put(picture, "<text x=\"%.1f\" y=\"45\">", *x + SWATCH + PADDING);
    *x += SWATCH + GAP + (double)put_text(picture, text, LONGEST) * CHARACTER_WIDTH;
    put(picture, "</text>\n");
}

static void put_heading(struct picture *picture, const char *title, const char *type)
{
    put(picture, "<text x=\"%d\" y=\"24\" font-size=\"14\"><tspan font-weight=\"bold\">%s</tspan> ", MARGIN,
        amount(picture, picture->grown - picture->shrunk).text);
    put_text(picture, type, 30);
    put(picture, " · ");
    put_text(picture, title, 90);
    put(picture, "</text>\n");
    double x = MARGIN;
    if (picture->count == 0) {
        put_key(picture, colour("neutral"), picture->is_signed ? "No difference" : "No stack has a value",
                &x);
    } else if (picture->is_signed) {
        char text[64];
        snprintf(text, sizeof text, "Grew by %s", units_format(picture->grown, picture->unit).text);
        put_key(picture, colour("grown"), text, &x);
        snprintf(text, sizeof text, "Shrank by %s", units_format(picture->shrunk, picture->unit).text);
        put_key(picture, colour("shrunk"), text, &x);
    } else {
        for (size_t i = 0; i < picture->ranked_count; i++)
            put_key(picture, module_colour(picture, picture->ranked[i]),
                    picture->graph->modules.strings[picture->ranked[i]], &x);
    }
}

struct blob picture_render(const struct graph *graph, size_t column, const char *title)
{
    struct arena arena = arena_new();
    struct picture picture = {
        .graph = graph,
        .unit = graph->columns[column].unit,
        .net = arena_alloc(&arena, (graph->stack_count + 1) * sizeof *picture.net),
        .order = arena_alloc(&arena, (graph->stack_count + 1) * sizeof *picture.order),
        .out = {.pool = &arena.pool},
    };
    sum_stacks(&picture, column);
    rank_modules(&picture);
    put_heading(&picture, title, graph->columns[column].type);
    if (picture.count)
        put_tree(&picture, (struct box){.name = ROOT}, picture.count);

    size_t height = HEADING_HEIGHT + picture.rows * ROW_HEIGHT + MARGIN;
    char *svg =
        memory_format("<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
                      "viewBox=\"0 0 %d %zu\" font-family=\"monospace\" font-size=\"11\" fill=\"%.7s\">\n"
                      "<rect width=\"100%%\" height=\"100%%\" fill=\"%.7s\"/>\n%.*s</svg>\n",
                      WIDTH, height, WIDTH, height, colour("frame-text"), colour("background"),
                      (int)picture.out.size, (const char *)picture.out.data);
    arena_free(&arena);
    return (struct blob){(uint8_t *)svg, strlen(svg)};
}
