/* The records of the kernel's log. Those that a process has written there are passed over. */
#pragma once

#include "base/data/buf.h"

enum { KMSG_RECORD_MAX = 8192, KMSG_RECORDS_MAX = 1 << 18 };

struct kmsg {
	int fd;
	uint8_t last[KMSG_RECORD_MAX];
};

struct kmsg_record {
	uint64_t sequence, time_us;
	bool is_continuation; /* it is the rest of a line that was too long, or was interrupted */
	struct span text;     /* with \xNN for a backslash and for all but printable ASCII */
};

void kmsg_release(struct kmsg *k);
/* `whence` is SEEK_SET for the oldest record, or SEEK_END for the next that is written. */
MUST_USE bool kmsg_open(struct kmsg *k, int whence, struct err *e);
/* False if there is none yet. The text is valid until the next call. */
MUST_USE bool kmsg_read(struct kmsg *k, struct kmsg_record *out);

/* Adds the bytes that the kernel printed. */
void kmsg_add_unescaped(struct buf *out, const struct kmsg_record *r);
/* Adds a line in the form that dmesg gives it. */
void kmsg_add_line(struct buf *out, const struct kmsg_record *r);
