/* The core that a capture keeps: its layout, and its pages while they wait to be sealed. */
#pragma once

#include "base/data/progress.h"
#include "capture/memory/plan.h"
#include "capture/memory/stage.h"
#include "collector/pipeline/allowance.h"
#include "collector/pipeline/image.h"

/* It points into itself, so it must not be moved. */
struct core {
	struct core_layout layout;
	struct buf head; /* all that comes before the pages */
	struct plan plan;
	struct stage stage;
	struct page_copy copy; /* its room is the stage */
	bool is_staged;	       /* the plan needs the process no longer */
	bool is_truncated;
	bool is_sealed; /* the memory part has it */
};

void core_release(struct core *c);

/* Lays out a core of a held process, as the kernel would. */
MUST_USE bool core_lay_out(struct core *c, const struct image *i, const struct live_memory *memory,
			   struct evidence *ev, struct err *e);
/* Finds the pages of the held process that the layout calls for. Fails as plan_make does. */
MUST_USE bool core_plan(struct core *c, const struct hold *hold, uint64_t max_page_bytes,
			struct err *e);

/* Claims and reserves a stage of `bytes`, within the setting `staging`. Returns whether it fits. */
bool core_reserve_stage(struct core *c, uint64_t bytes, struct amount staging,
			const struct allowance *a);
void core_free_stage(struct core *c, const struct allowance *a);
/* Makes the reserved stage the room of `copy`. */
void core_begin_copy(struct core *c);
/* ERR_DEADLINE if that much cannot be copied, or else compressed, in `ns` even at the best speed.
 */
MUST_USE bool core_check_time(uint64_t bytes, bool is_staged, uint64_t ns, struct err *e);

/* Copies the planned pages to the reserved stage, unless they are there. The plan then reads that.
 */
MUST_USE bool core_fill_stage(struct core *c, const struct hold *hold, struct progress *progress,
			      struct err *e);

/* Records that only the first `size` bytes of the core are there. */
void core_note_truncation(struct core *c, uint64_t size, const char *why, struct evidence *ev);
