/*
 * The examiner: the one sandboxed child that parses a process's files and memory, at capture and
 * at reading alike. It is handed descriptors, and asks for the pages that it needs.
 *
 * Trust:   its answers are as hostile as its input. Read them through a cursor, within limits.
 * Failure: an examiner that dies, hangs or breaks the protocol is killed, and costs that one
 *          answer. The next question starts another.
 * Threads: ask from the main thread only, since the child dies with the thread that started it.
 */
#pragma once

#include "analysis/sandboxed/protocol.h"
#include "base/data/reader.h"
#include "base/sys/child.h"

struct examiner {
	struct child child; /* started by the first question */
	unsigned timeouts;
	uint64_t file_wait_ns; /* spent on questions about files, in all */
};

/* An open file of a known size, which stays the caller's. All zeros for an absent file. */
struct examined_file {
	int fd;
	uint64_t size;
};

/* How much the examiner may take. One budget can serve a series of questions. */
struct budget {
	uint64_t deadline;
	struct reader memory; /* where pages come from; may be unset */
	uint64_t pages_left;
	bool ran_out_of_pages; /* a page was refused for that reason */
};

struct question {
	enum message_kind kind;
	const struct examined_file *files;
	size_t file_count;
	struct span body;
	size_t answer_max;
};

void examiner_release(struct examiner *x);

/* Replaces the content of `answer`. At the deadline it fails with ERR_NO_ANSWER. */
MUST_USE bool examiner_ask(struct examiner *x, const struct question *q, struct budget *budget,
			   struct buf *answer, struct err *e);
/* For an answer that breaks the protocol. Always false. */
bool examiner_reject(struct examiner *x, struct err *e);
