/* Frames and threads as people read them. The text is the process's: escape it when printing. */
#pragma once

#include "base/data/json.h"

enum frame_detail {
	FRAME_NAME,  /* "parse", or "libc.so.6+0x2724a" */
	FRAME_BRIEF, /* "parse (config.c:41)" */
	FRAME_FULL,  /* with the whole path, and the module */
};

void frame_text(struct buf *out, const json_t *frame, enum frame_detail detail);
/* 4130 "worker" */
void thread_text(struct buf *out, const json_t *thread);
/* The lines of a stack from frame `first`, at most `limit` of them, each ending in a NUL. */
void stack_lines(struct buf *out, const json_t *thread, size_t first, size_t limit,
		 enum frame_detail detail);
/* An array of arrays of the threads that have the same stack, in the order of their first. */
json_t *threads_grouped(const json_t *evidence);
/* "3 threads: 12 "a", 13 "b", ..., in futex" */
void group_text(struct buf *out, const json_t *group);

/* At most 100; 0 if `whole` is. */
uint64_t percent_of(uint64_t part, uint64_t whole);
MUST_USE bool host_idle_percent(const json_t *evidence, uint64_t *out);
