/* The runtimes that a subject has. Each function here asks all their readers in turn. */
#pragma once

#include "analysis/sandboxed/runtime/reader.h"

struct open_runtime {
	const struct runtime_reader *reader;
	void *state;
};

struct runtimes {
	struct subject *subject;
	VEC(struct open_runtime) open;
};

/* Closes them, and keeps the subject. */
void runtimes_release(struct runtimes *all);
/* Answers ASK_RUNTIME. The subject's pages are read anew. */
MUST_USE bool runtimes_open(struct runtimes *all, struct cursor question, struct buf *answer);

void runtimes_begin(const struct runtimes *all, const struct walk *w);
enum step_result runtimes_step(const struct runtimes *all, struct walk *w);
bool runtimes_resume(const struct runtimes *all, struct walk *w);
void runtimes_finish(const struct runtimes *all, struct walk *w);
void runtimes_answer_tasks(const struct runtimes *all, uint64_t time_ns, struct buf *answer);
void runtimes_answer_exception(const struct runtimes *all, const struct walk *w,
			       struct buf *answer);
