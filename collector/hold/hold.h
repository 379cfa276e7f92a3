/*
 * A hold is whatever keeps a process's memory from changing while it is copied. It gives the
 * pipeline a page reader, a deadline and a release, and knows nothing of bundles.
 *
 * A way to hold a process is one file in this folder, which fills a `struct hold_method` and calls
 * hold_begin. take_held in the pipeline then does the rest.
 */
#pragma once

#include "capture/memory/live.h"
#include "capture/memory/saved_pages.h"

/* The setting that bounds a hold. */
struct hold_limit {
	bool is_pause; /* max-pause, while a live process is stopped; or else max-hold */
	uint64_t ns;
};

/* What one way to hold a process provides. It borrows all that it points to. */
struct hold_method {
	/* Whether the memory has been unchanged ever since the hold began. */
	bool (*is_intact)(void *context);
	/* Returns for how long the process was kept from running. May set `warning`. */
	uint64_t (*let_go)(void *context, struct err *warning);
	void *context;
	uint64_t deadline;
	const char *early_end; /* why the hold can end early, if not by the process's own end */
	int early_end_code;
	enum gap_subject warning_subject;
	bool is_on_stage;      /* all its memory is the page copy on the stage */
	bool outlives_process; /* its folder in /proc may be gone, and its core pipe is */

	/* Unless the kernel has written the core's notes already: */
	struct buf *registers; /* as registers_read_all gives them; freed once they are notes */
	struct span siginfo;   /* empty if there is no signal */
	bool has_final_map;    /* the map was read while the process was held */
};

struct hold {
	struct hold_limit limit;
	struct live_memory memory; /* readable also before and after, when it may change */
	struct hold_method method;
	bool is_active;
	/* Once it has been let go: */
	uint64_t held_ns;
	struct err warning; /* its code is 0 if there is none */
};

/* Lets go, and closes the memory. */
void hold_release(struct hold *h);

/* Opens the memory of `p` and reads its map into `map`. Both are borrowed. */
MUST_USE bool hold_open_memory(struct hold *h, const struct process *p, struct mappings *map,
			       struct err *e);
void hold_begin(struct hold *h, struct hold_method method);
/* Does nothing unless the hold is active. */
void hold_let_go(struct hold *h);

/* These accept NULL, which is no hold. */

static inline bool hold_is_active(const struct hold *h)
{
	return h && h->is_active;
}

/* Whether the hold is active and has ended by itself, so that what was just read may be torn. */
bool hold_has_lapsed(const struct hold *h);

/* Says why a hold has lapsed: ERR_DEADLINE, ESRCH or `early_end_code`. Always false. */
bool hold_explain_lapse(const struct hold *h, struct err *e);
