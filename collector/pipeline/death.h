/* Describing the signal that ended a process. */
#pragma once

#include "analysis/examiner/examiner.h"
#include "collector/pipeline/image.h"

/* Sets `signal.abort_message`, from glibc's memory. It needs the source of the saved pages. */
void death_read_abort_message(struct evidence *ev, struct image *i, struct examiner *x);
/* Sets `signal.sender_name`. Call it while the sender may still be there. */
void death_name_sender(struct evidence *ev, const struct core_signal *s);
/* Sets the rest of `signal`. `handled` is what the examiner found on the first thread's stack. */
void death_describe(struct evidence *ev, const struct image *i,
		    const struct handled_fault *handled);
