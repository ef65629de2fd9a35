/* The input is a JIT's map. */
#include "symbols/perf_map.h"
#include "tests/fuzz/symbol_queries.h"

static void name_from_map(int fd, const struct queries *queries)
{
    perf_map_name(fd, queries);
    close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    symbol_queries_run(data, size, name_from_map);
    return 0;
}
