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

static void describe_found_parts(const struct container *c, struct copy_parts *parts)
{
	for (enum part_id id = 0; id < PART_COUNT; id++) {
		const struct member *m =
			container_find(c, path_format("%s" PART_SUFFIX, part_name(id)).text);
		if (m)
			parts->of[id].size_bytes = number_of(m->size);
	}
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
			copy.parts.of[id] = (struct copy_part){
				label->parts.of[id].size, copy_texts(arena, &now->readers),
				.reencrypted = bundle_is_reencrypted(&r->bundle, id)
			};
	}
	if (!bundle_has_label(&r->bundle))
		describe_found_parts(&r->bundle.container, &copy.parts);
	copy.damage.is_known = r->bundle.damage != NULL;
	VEC_EACH(damage, &r->damage.list)
		damages_add(&copy.damage, arena, *damage);
	capture.type = CUSTODY_CAPTURE;
	capture.who = copy_text(arena, label->hostname);
	if (bundle_has_label(&r->bundle))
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

/* `e` is set if the result is PART_DAMAGED. */
static enum part_state check_part(const struct bundle *b, enum part_id id, struct err *e)
{
	if (!bundle_has_label(b))
		return PART_UNCHECKED;
	if (bundle_part_entry(b, id))
		return bundle_verify_part(b, id, e) ? PART_INTACT : PART_DAMAGED;
	return b->label.says.parts.of[id].header_blake2b ? PART_REMOVED : PART_NOT_CAPTURED;
}

/* Without a key, only the signer of a custody record vouches for a part that was encrypted again.
 */
static void check_content(struct reading *r, enum part_id id, struct copy_part *out, struct err *e)
{
	struct part *part = NULL;
	struct err failure;

	if (!out->reencrypted || out->state != PART_INTACT)
		return;
	out->content_checked = flag_of(reading_part(r, id, &part, &failure) &&
				       payload_verify(&part->payload, &failure));
	if (!out->content_checked.value && failure.code != ERR_NO_KEY) {
		out->state = PART_DAMAGED;
		*e = failure;
	}
}

bool copy_verify(struct reading *r, struct arena *arena, struct copy_check *out, struct err *e)
{
	struct bundle_copy copy = copy_describe(r, arena);
	bool is_intact = true;

	progress_begin(r->progress, "verifying", r->bundle.size);
	for (enum part_id id = 0; id < PART_COUNT; id++) {
		copy.parts.of[id].state = check_part(&r->bundle, id, is_intact ? e : ERR_IGNORED);
		check_content(r, id, &copy.parts.of[id], is_intact ? e : ERR_IGNORED);
		is_intact = is_intact && copy.parts.of[id].state != PART_DAMAGED;
	}
	progress_end(r->progress);
	if (!is_intact) {
		err_format_prefix(e, "%s", r->path.text);
		if (e->code != ERR_DAMAGED && !(reading_is_damaged(r) && err_is_damage(e)))
			return false;
	}
	copy.intact = flag_of(is_intact && !reading_is_damaged(r));
	copy.unsigned_members.is_known = true;
	VEC_EACH(member, &r->bundle.container.members)
		if (!bundle_has_label(&r->bundle) || !bundle_covers(&r->bundle, member))
			LIST_PUSH(arena, &copy.unsigned_members, copy_text(arena, member->name));
	if (!arena_check(arena, e))
		return false;
	*out = (struct copy_check){ copy, is_intact ? (struct err){ 0 } : *e };
	return true;
}
