/* What a process last wrote, from the memory part of its bundle. */
#pragma once

#include "analyst/reading.h"

/* Adds the content of one of the evidence's `attachments`. */
MUST_USE bool stored_log_read(struct reading *r, const struct log_file *log, struct buf *out,
			      struct err *e);
/* Sets `last_lines`, if a key opens the memory part. */
void stored_logs_read_last_lines(struct reading *r, struct evidence *ev);
