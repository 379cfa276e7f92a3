/* How far a long piece of work has come. Whoever shows that provides `begin` and `end`. */
#pragma once

#include <stdatomic.h>

#include "base/data/reader.h"

/* One piece of work at a time. Nothing may be printed between its begin and its end. */
struct progress {
	void (*begin)(struct progress *p);
	void (*end)(struct progress *p);
	const char *what; /* such as "sealing the core" */
	uint64_t total_bytes;
	atomic_uint_fast64_t done_bytes;
};

/* These accept NULL, which shows nothing. Any thread may add. */
void progress_begin(struct progress *p, const char *what, uint64_t total_bytes);
void progress_add(struct progress *p, uint64_t bytes);
void progress_end(struct progress *p);

/* A reader that adds all that is read through it to the progress. */
struct counted_reader {
	struct reader source;
	struct progress *progress;
};

struct reader reader_of_counted(struct counted_reader *c);
