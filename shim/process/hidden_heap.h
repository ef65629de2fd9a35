/* Tells the user when the host's allocations cannot reach our hooks. */
#pragma once

/* At start-up, on an ordinary thread. */
void hidden_heap_check(void);
