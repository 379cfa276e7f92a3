/* A timeline in brief: how its clocks were corrected, and its main events. */
#pragma once

#include "analysis/time/timeline.h"
#include "base/data/shape.h"

struct clock_correction {
	const char *hostname, *boot_id;
	struct integer correction_ns;
	json_t *unknown;
};

struct timeline_event {
	const char *time; /* RFC 3339, in UTC */
	const char *hostname, *program;
	struct number pid;
	const char *text;
	json_t *unknown;
	/* For sorting: the time, and then the order in which the events were listed. */
	uint64_t moment_ns;
	size_t sequence;
};

/* An account borrows text from the timeline. All else belongs to `arena`. */
struct timeline_account {
	LIST(struct clock_correction) clocks; /* one for each boot */
	struct texts unordered;		      /* sentences on what could not be put in order */
	uint64_t messages;
	const char *origin; /* in a Chrome trace, the moment that its times count from */
	LIST(struct timeline_event) events;
	json_t *unknown;
	struct arena arena;
};

extern const struct shape timeline_account_shape;

void timeline_account_release(struct timeline_account *account);
/* Sets `clocks`, `unordered` and `messages`. */
MUST_USE bool timeline_describe_clocks(const struct timeline *t, struct timeline_account *account,
				       struct err *e);
/* Sets `events`, in order of time. */
MUST_USE bool timeline_list_events(const struct timeline *t, struct timeline_account *account,
				   struct err *e);

/* Adds the kind of a capture, its signal and its first finding: "crash, SIGSEGV: ...". */
void capture_headline(struct buf *out, const struct evidence *ev);
