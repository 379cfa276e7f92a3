/* Unwinding through Go's frames, for as long as they are on one stack. */
#pragma once

#include "analysis/sandboxed/go/process.h"

/* Adds the calls at the walk's pc, without the wrappers. False if the stack is too deep. */
MUST_USE bool go_add_frames(const struct go_sites *sites, const struct go_site *site,
			    struct walk *w);
/* Moves to the caller, which must be on the same stack. */
enum step_result go_step_to_caller(struct go_sites *sites, const struct go_site *site,
				   struct walk *w);
/* Moves to a position that the runtime has saved, and returns whether that is in Go's code. */
MUST_USE bool go_move_to(struct go_sites *sites, struct go_position position, struct walk *w);

/* Begins a walk anew, with no frames and no registers. Its memory is kept. */
void go_walk_restart(struct walk *w, struct subject *s);
/*
 * Moves to where the thread was stopped or, if it is handling a signal, to where that signal came.
 * Sets the walk's fault if the signal was one.
 */
MUST_USE bool go_move_to_thread(const struct go_thread *thread, struct walk *w);
