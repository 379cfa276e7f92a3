/* Giving the threads of the evidence their stacks, and the locks that they wait for. */
#pragma once

#include "collector/pipeline/examination.h"

/* Where the stack of the `n`th thread of the notes begins. */
struct stack_start thread_stack_start(const struct image *i, size_t n);
/*
 * Puts `threads` in the order of the image's notes, which has the thread that got the signal
 * first, and unwinds the first `count` of them. Sets `runtime` and `exception`, and unless `count`
 * is 1, the tasks. Returns the fault, if any, whose handler the first thread was running.
 */
struct handled_fault threads_examine(struct examination *x, size_t count);
/* Drops all but the first `count` threads. Says what we lacked the memory for, if anything. */
void threads_keep_first(struct evidence *ev, const struct image *i, size_t count);
