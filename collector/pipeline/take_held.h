/* Taking a process whose memory we can read. What fails here lowers the verdict. */
#pragma once

#include "collector/pipeline/pipeline.h"

/*
 * For a live process, before the hold begins and with its memory open: does all that would
 * otherwise lengthen the pause, and gives up on a core that cannot be had. With `copies_in_pause`
 * false, the core will be read after the process has resumed.
 */
void take_prepare(struct pipeline *p, const struct process *process, const struct hold *hold,
		  bool copies_in_pause);

/* After take_prepare: makes the stage the room of the core's page copy. */
MUST_USE bool take_prepare_precopy(struct pipeline *p, struct err *e);

/* Takes all that the verdict allows of a process under an active hold, and lets it go. */
void take_held(struct pipeline *p, const struct process *process, struct hold *hold);
/* For a process that could not be held, for the reason `why`: takes all that needs no hold. */
void take_unheld(struct pipeline *p, const struct process *process, struct hold *hold,
		 const struct err *why);

/* Two of the steps of take_held, for take_dumping. */

/* Lists the modules, and takes handles on their files. */
void take_modules(struct pipeline *p, const struct process *process, const struct hold *hold);
/* Copies the laid-out core to the stage, or else into the bundle. Success ends the hold. */
MUST_USE bool take_pages(struct pipeline *p, struct hold *hold, struct err *e);
