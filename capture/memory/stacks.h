/* Choosing the pages that a debugger needs to unwind every thread, and making a core of them. */
#pragma once

#include "capture/memory/mappings.h"
#include "capture/memory/saved_pages.h"

/*
 * Saves the stacks of the first `most` threads, and any that a signal handler has switched away
 * from. Under a ceiling the stacks are shorter, and the last threads may get none.
 */
void stacks_copy(struct saved_pages *pages, const struct mappings *mappings,
		 const struct arch *arch, const struct core_notes *notes, size_t most);
/* Saves the small data mappings of the executable and its libraries. */
void stacks_copy_data(struct saved_pages *pages, const struct mappings *mappings);
/* Saves the vdso and the first page of each object, which never change. */
void stacks_copy_headers(struct saved_pages *pages, const struct mappings *mappings);

/* A core that holds only the saved pages. `head` is all that comes before the pages. */
MUST_USE bool stacks_make_core(const struct saved_pages *pages, const struct mappings *mappings,
			       struct span notes, struct core_layout *layout, struct buf *head,
			       struct err *e);
