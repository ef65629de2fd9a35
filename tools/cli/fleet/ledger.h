/* The sum of one route's profiles over processes that come and go.
 *
 * Scrapers subtract one answer from the next, matching samples by address. So a ledger keeps the counters of
 * processes that have ended, and keeps each module at the address where it first saw it. Start as {0}; one
 * thread at a time. */
#pragma once

#include "tools/cli/fleet/members.h"
#include "tools/cli/fleet/routes.h"

struct ledger {
    struct profile *closed; /* the counters of closed accounts, and every mapping seen */
    struct account *accounts;
    size_t account_count;
};

/* Takes the members' answers in, and returns the sum to profile_free(). NULL when nobody has ever answered.
 */
struct profile *ledger_update(struct ledger *ledger, const struct route *route, struct members *members);
void ledger_free(struct ledger *ledger);
