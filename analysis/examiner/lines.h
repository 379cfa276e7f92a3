/* Asking the examiner for the functions, files and lines at places in a module. */
#pragma once

#include "analysis/examiner/process.h"
#include "base/data/arena.h"

/* What is not known is NULL. */
struct source_place {
	const char *function, *file;
	uint64_t line;
};

/* One instruction of a module. */
struct line_lookup {
	uint64_t offset;		  /* from the start of the module */
	LIST(struct source_place) places; /* the functions there, innermost first */
	uint64_t code_hash;		  /* 0 if it is not known */
};

struct line_question {
	const struct examined_process *process;
	size_t module;
	struct line_lookup *lookups;
	size_t count;
	bool wants_hashes;
	uint64_t time_ns;
};

/* Fills in each lookup, in `arena`. After a failure, some may lack their places. */
MUST_USE bool examiner_find_lines(struct examiner *x, const struct line_question *q,
				  struct arena *arena, struct err *e);
