#include "analyst/salvage.h"

#include "bundle/salvage/part.h"

static bool open_what_is_left(struct reading *r, enum part_id id, struct err *e)
{
	const struct bundle *b = &r->bundle;

	if (bundle_has_label(b)) {
		if (bundle_verify_part(b, id, e))
			return keyring_open_part(&r->keys, b, id, &r->parts[id], e);
		if (!damage_note_error(&r->damage, (struct damage){ DAMAGE_FAULT }, e))
			return false;
	}
	if (part_salvage(b, id, keyring_unlocker(&r->keys), &r->parts[id], e))
		return true;
	if (damage_note_error(&r->damage, (struct damage){ DAMAGE_LOST, part_name(id) }, e))
		e->code = ERR_DAMAGED;
	return err_about(e, "the %s part", part_name(id));
}

bool reading_salvage(struct reading *r, struct err *e)
{
	for (enum part_id id = 0; id < PART_COUNT; id++) {
		if (bundle_has_label(&r->bundle) && !bundle_part_entry(&r->bundle, id))
			continue;
		r->is_open[id] = open_what_is_left(r, id, e);
		if (r->is_open[id])
			continue;
		if (e->code != ERR_DAMAGED && e->code != ERR_NO_KEY)
			return err_about(e, "%s", r->path.text);
		r->failures[id] = *e;
	}
	return arena_check(&r->damage.arena, e);
}
