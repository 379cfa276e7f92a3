/*
 * A process that passes a command's standard error on, and remembers the end of it.
 *
 * The command writes to a pipe; or to a pseudo-terminal, if ours is a terminal. A file needs no
 * tee, since it can be read back. The tee lives until the last writer is gone, as a daemon may
 * outlive us.
 */
#pragma once

#include "base/data/buf.h"

#define TEE_TAIL_MAX (64 * KIB)

/* All zeros if there is none. */
struct tee {
	int socket;
	int input;	 /* the end that the command writes to */
	bool has_stdout; /* standard output is the same pipe or socket, and must keep its order */
	uint64_t device, inode; /* of `input` */
};

void tee_release(struct tee *t);
/* The caller has blocked the signals that the tee must outlive. If it fails, there is no tee. */
void tee_start(struct tee *t);
/* In the command's process, before the exec. */
void tee_redirect(const struct tee *t);
/* Sets `tail` to the end of what was written so far, and returns the length of all of that. */
uint64_t tee_read(const struct tee *t, struct buf *tail);
/* Waits until what was written so far is passed on, or we are told to end. */
void tee_flush(const struct tee *t);
