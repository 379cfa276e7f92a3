/* Writing the three parts of a bundle. A part that fails is dropped, and leaves the file usable. */
#pragma once

#include "capture/memory/plan.h"
#include "collector/pipeline/destination.h"
#include "collector/pipeline/image.h"

/* A core to be written: `size` bytes, of which the source gives the extents back to back. */
struct core_content {
	struct source source;
	uint64_t size;
	const struct extents *extents; /* NULL if the core has no holes */
	/* If it is active, the process is let go as soon as the last page has been read. */
	struct hold *hold;
	/* Fail if we are told to end, or if the hold runs out or lapses. */
	bool may_give_up;
};

/* Sets the source, size and extents to those of the core that a plan describes. */
MUST_USE bool core_content_of_plan(struct core_content *c, struct plan *plan, struct err *e);

/* Has the memory part's raw files and, unless `core` is NULL, that and the modules in memory. */
MUST_USE bool seal_memory(struct destination *d, const struct recipients *readers,
			  const struct core_content *core, struct image *i, struct evidence *ev,
			  struct err *e);
/* Has the modules that are open. */
MUST_USE bool seal_binaries(struct destination *d, const struct recipients *readers,
			    struct modules *modules, struct evidence *ev, struct err *e);
/* Has evidence.json and the other raw files. After a failure, the caller must rewind the file. */
MUST_USE bool seal_triage(struct destination *d, const struct recipients *readers,
			  const struct evidence *ev, struct err *e);

/* Discards the part that was written last. */
MUST_USE bool seal_drop_part(struct destination *d, struct modules *modules, struct err *e);
