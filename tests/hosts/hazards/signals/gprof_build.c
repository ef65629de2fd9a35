/* Built with -pg, so libc itself takes SIGPROF, through a call that cannot be interposed. */
#include "hazard.h"

int main(void)
{
    return finish();
}
