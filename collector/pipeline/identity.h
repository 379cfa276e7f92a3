/* What the image of a process says of who it is. */
#pragma once

#include "collector/pipeline/image.h"

/* Fills in what `process` lacks from the notes of a core. */
void identity_from_notes(struct evidence *ev, const struct core_process *p);
/* Drops `process.argv`. Call it once nothing more will be learnt of the process. */
void identity_hide_arguments(struct evidence *ev);

/* Sets `process.argv`, where only a core tells it, if a title has been written over the arguments.
 */
void identity_find_title(struct evidence *ev, const struct image *i);

/* These two need the source of the saved pages. */

/* Sets `process.exe`, and the path of the main module, where only a core tells them. */
void identity_find_program(struct evidence *ev, struct image *i);
/* Drops `process.argv` and `process.env` if other data has been written over them. */
void identity_check_arguments(struct evidence *ev, const struct image *i);
