/* Counting what fills the subject's memory. */
#pragma once

#include "analysis/sandboxed/runtime/runtimes.h"

/* Answers ASK_HEAP. */
MUST_USE bool heap_answer(const struct runtimes *all, struct cursor question, struct buf *answer);
