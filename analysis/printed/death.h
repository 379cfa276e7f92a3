/*
 * The report that a runtime prints to standard error as it ends a process by an exit status.
 *
 * Privacy: the text is the process's, and a message can imitate a report. So a type or a function
 * is taken only if it is spelled as a name, and a file only from the line of a frame.
 */
#pragma once

#include "bundle/evidence/runtime.h"

/*
 * Whether `text` ends in the report of that language's runtime; LANGUAGE_NATIVE stands for the
 * sanitizers. `out` belongs to `arena`, and has its message.
 */
MUST_USE bool printed_death_parse(struct span text, enum language language, struct arena *arena,
				  struct exception *out);
