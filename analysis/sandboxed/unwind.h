/* Following a thread's stack, through native code and that of its runtimes. */
#pragma once

#include "analysis/sandboxed/runtime/runtimes.h"

/* These answer ASK_STACK and ASK_EXCEPTION. */
void unwind_answer(struct runtimes *runtimes, struct cursor question, struct buf *answer);
void unwind_answer_exception(struct runtimes *runtimes, struct cursor question, struct buf *answer);
