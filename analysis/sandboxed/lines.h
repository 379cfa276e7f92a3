/* Functions, files and lines from DWARF. protocol.h has the form of the question and the answer. */
#pragma once

#include "analysis/sandboxed/subject.h"

/* False if the question names no module. */
MUST_USE bool lines_answer(struct subject *s, struct cursor question, struct buf *answer);
