/* A runtime's frames point into the heap. Where no whole core is kept, those pages are copied. */
#pragma once

#include "collector/pipeline/examination.h"

/*
 * Walks the stacks, the tasks and the exception, only so that the pages for them are copied from
 * the source of the image's saved pages. `x` is begun. A lack of time or room is a gap.
 */
void runtime_pages_copy(struct examination *x);
