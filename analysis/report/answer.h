/* The top of a page: the cause, and each chain of waits as a picture. */
#pragma once

#include "analysis/waits/answer.h"

void report_add_answer(struct buf *page, const struct evidence *ev, const struct told_waits *waits);
