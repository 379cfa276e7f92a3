/* Taking a process whose threads we have stopped ourselves. Its memory is open, and it is held. */
#pragma once

#include "collector/pipeline/job.h"

/* Makes the notes of a core from `records`, as registers_read_all gives them. */
MUST_USE bool stopped_take_registers(struct job *j, struct span records, struct span siginfo,
				     struct err *e);
/* The registers and the stacks and, for a whole core, the map as it is now. */
MUST_USE bool stopped_take_threads(struct job *j, struct span records, struct err *e);
/* The modules, then the core if it is wanted. The map is final. It lets the process go. */
void stopped_take_rest(struct job *j, const struct saved_pages *copied);
/* Reads the map again; after a failure the old one stays, and no core is made from it. */
void stopped_refresh_map(struct job *j);
/* For a process that could not be stopped: all that needs no ptrace. */
void unstopped_take(struct job *j, const struct err *why);
