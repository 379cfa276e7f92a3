/* The list of damage that grows while a bundle is salvaged. */
#pragma once

#include "bundle/evidence/damage.h"
#include "bundle/part/id.h"

struct damage_log {
	struct damages list;
	struct arena arena; /* check it once, when all has been noted */
};

void damage_log_release(struct damage_log *log);

/* Adds a copy of `d`, with all that it points to, to a list in `arena`. */
void damages_add(struct damages *list, struct arena *arena, struct damage d);
void damage_note(struct damage_log *log, struct damage d);
/*
 * Notes `d` with the error as its reason, if the error is damage. Any other error, such as a lack
 * of memory, says nothing about the bundle, and makes this fail.
 */
MUST_USE bool damage_note_error(struct damage_log *log, struct damage d, const struct err *e);

bool damage_is_in_part(const struct damage_log *log, enum part_id id);

/* A reader says ENODATA of a file that is cut short. */
static inline bool err_is_damage(const struct err *e)
{
	return e->code == ERR_DAMAGED || e->code == ENODATA;
}
