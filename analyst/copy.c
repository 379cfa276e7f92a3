#include "analyst/copy.h"

#include "bundle/evidence/schema.h"
#include "collector/store/state.h"

static const char *copy_text(struct arena *arena, const char *text)
{
	return text ? arena_string(arena, span_of(text)) : NULL;
}

static struct texts copy_texts(struct arena *arena, const struct texts *texts)
{
	struct texts copy = { .is_known = texts->is_known };

	VEC_EACH(text, texts)
		LIST_PUSH(arena, &copy, copy_text(arena, *text));
	return copy;
}

static struct custody_step describe_step(struct arena *arena, const struct label *record)
{
	struct custody_step step = { .type = record->type,
				     .time = copy_text(arena, record->time),
				     .who = copy_text(arena, record->who),
				     .reason = copy_text(arena, record->reason),
				     .signer = copy_text(arena, record->signer),
				     .parts.unknown = shape_empty_object(arena) };

	for (enum part_id id = 0; id < PART_COUNT; id++)
		step.parts.of[id] = copy_texts(arena, &record->parts.of[id].readers);
	return step;
}

struct bundle_copy copy_describe(const struct reading *r, struct arena *arena)
{
	const struct label *label = &r->bundle.label.says;
	struct custody_step capture = describe_step(arena, label);
	struct bundle_copy copy = { .path = copy_text(arena, r->path.text),
				    .id = copy_text(arena, label->id),
				    .signer = copy_text(arena, label->signer),
				    .trusted = flag_of(r->is_trusted),
				    .parts.unknown = shape_empty_object(arena) };

	for (enum part_id id = 0; id < PART_COUNT; id++) {
		const struct signed_part *now = &bundle_latest(&r->bundle)->says.parts.of[id];
		if (now->header_blake2b)
			copy.parts.of[id] = (struct copy_part){ label->parts.of[id].size,
								copy_texts(arena, &now->readers) };
	}
	capture.type = CUSTODY_CAPTURE;
	capture.who = copy_text(arena, label->hostname);
	LIST_PUSH(arena, &copy.custody, capture);
	VEC_EACH(record, &r->bundle.custody)
		LIST_PUSH(arena, &copy.custody, describe_step(arena, &record->says));
	return copy;
}

struct crash_count copy_crash_count(const struct reading *r, struct arena *arena)
{
	const char *fingerprint = r->bundle.label.says.fingerprint;
	struct crash_count seen = { 0 };
	SCOPED(store) store = { 0 };

	if (fingerprint && store_open(&store, path_folder(r->path.text).text, ERR_IGNORED)) {
		json_auto_t *record = state_read_one(&store, STATE_CRASHES, fingerprint);
		shape_read(&crash_count_shape, record, arena, &seen);
	}
	return seen;
}
