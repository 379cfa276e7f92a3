/* Unwinding native stacks. protocol.h has the form of the question and the answer. */
#pragma once

#include "analysis/sandboxed/subject.h"

void unwind_answer(struct subject *subject, struct cursor question, struct buf *answer);
