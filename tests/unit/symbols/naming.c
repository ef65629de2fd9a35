#include "tests/unit/symbols/naming.h"

#include "base/scratch.h"
#include "tests/unit/support/unit.h"

const struct symbol *naming_resolve(const frame_t *frames, size_t count)
{
    static struct scratch scratch;
    scratch_release(&scratch);
    struct symbol *symbols = pool_alloc(&scratch.pool, count * sizeof *symbols);
    assert_true(symbolizer_resolve(symbolizer_new(&scratch.pool), frames, count, symbols));
    return symbols;
}

const struct symbol *naming_symbol(frame_t frame)
{
    return naming_resolve(&frame, 1);
}
