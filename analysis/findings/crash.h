/* What the finders of a death share. */
#pragma once

#include "bundle/evidence/evidence.h"

struct crash {
	const struct fault *fault; /* the first signal, if its handler raised another */
	const struct frames *frames;
	const char *place;	/* the program's innermost frame as text; empty if there is none */
	struct figures figures; /* those that every finding about a fault has */
};

static inline bool crash_is_signal(const struct crash *c, unsigned number)
{
	return number_equal(c->fault->number, number_of(number));
}

/* The subject of a sentence about the crash. */
static inline const char *crash_subject(const struct crash *c)
{
	return *c->place ? c->place : "it";
}

/* faults.c: for a signal that an instruction or a limit has raised. False for any other. */
bool explain_fault(struct evidence *ev, const struct crash *c);
/* aborts.c: for a process that has ended itself, by a signal or by an exit. */
void explain_own_end(struct evidence *ev, const struct crash *c);
