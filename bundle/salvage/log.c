#include "bundle/salvage/log.h"

void damage_log_release(struct damage_log *log)
{
	arena_release(&log->arena);
	*log = (struct damage_log){ 0 };
}

void damages_add(struct damages *list, struct arena *arena, struct damage d)
{
	struct damage copy = { .kind = d.kind,
			       .part = arena_text(arena, span_of(d.part)),
			       .file = arena_text(arena, span_of(d.file)),
			       .offset = d.offset,
			       .size_bytes = d.size_bytes,
			       .why = arena_text(arena, span_of(d.why)) };

	VEC_EACH(range, &d.addresses)
		LIST_PUSH(arena, &copy.addresses, *range);
	LIST_PUSH(arena, list, copy);
}

void damage_note(struct damage_log *log, struct damage d)
{
	damages_add(&log->list, &log->arena, d);
}

bool damage_note_error(struct damage_log *log, struct damage d, const struct err *e)
{
	d.why = e->text;
	if (err_is_damage(e))
		damage_note(log, d);
	return err_is_damage(e);
}

bool damage_is_in_part(const struct damage_log *log, enum part_id id)
{
	VEC_EACH(d, &log->list)
		if (text_equal(d->part, part_name(id)))
			return true;
	return false;
}
