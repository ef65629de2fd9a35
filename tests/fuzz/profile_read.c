/* The command's pprof reader, and what is done with whatever it accepts. */
#include <stdlib.h>

#include "tools/cli/profile/merge.h"
#include "tools/cli/profile/read.h"
#include "tools/cli/profile/write.h"
#include "tools/cli/report/summary.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *nowhere;
    if (!nowhere)
        nowhere = fopen("/dev/null", "w");
    struct error error;
    struct profile *profile = profile_read(data, size, &error), *sum = NULL;
    if (!profile)
        return 0;
    summary_print(nowhere, "title", &(struct source){.profile = profile}, NULL, SIZE_MAX);

    /* A profile can be added to itself, and what is written can be read. */
    for (int i = 0; i < 2; i++)
        if (!profile_merge(&sum, profile, NULL, &error))
            abort();
    struct blob written = profile_encode(sum);
    struct profile *again = profile_read(written.data, written.size, &error);
    if (!again || again->sample_count > profile->sample_count)
        abort();
    free(written.data);
    profile_free(again);
    profile_free(sum);
    profile_free(profile);
    return 0;
}
