/* The mapping by which `profshim snapshot` knows that it may signal this process. Children of fork keep it.
 */
#pragma once

void marker_show(void);
void marker_hide(void);
