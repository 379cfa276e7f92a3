#include "analyst/copy.h"
#include "bundle/evidence/schema.h"
#include "cli/commands.h"
#include "cli/reading/common.h"
#include "cli/terminal.h"

static void say_readers(const char *preposition, const struct texts *readers,
			const struct config *c)
{
	VEC_EACH(reader, readers) {
		SCOPED(buf) text = { 0 };
		config_describe_reader(&text, c, text_or(*reader, "?"));
		say_row("", "  %s %s", preposition, buf_text(&text));
	}
}

static void say_part(enum part_id id, const struct copy_part *part, const struct config *c)
{
	const bool is_there = part->size_bytes.is_known;

	say_row(id == 0 ? "Parts" : "", "%s: %s%s%s", part_name(id),
		NAME_OR(part_state, part->state, "not checked"), is_there ? ", " : "",
		is_there ? size_phrase(part->size_bytes.value).text : "");
	if (part->content_checked.is_known)
		say_row("", "  encrypted again; %s",
			part->content_checked.value ? "its content is what the host signed"
						    : "only a reader's key can check its content "
						      "against the host's signature");
	say_readers("for", &part->readers, c);
}

static void say_step(size_t n, const struct custody_step *step, const struct config *c)
{
	const char *reason = text_or(step->reason, "");
	const struct texts *readers = NULL; /* of the last part, which has the most */
	SCOPED(buf) parts = { 0 };

	for (enum part_id id = 0; id < PART_COUNT; id++)
		if (step->parts.of[id].is_known) {
			buf_printf(&parts, "%s%s", readers ? ", " : "", part_name(id));
			readers = &step->parts.of[id];
		}
	say_row(n == 0 ? "Custody" : "", "%zu. %.19sZ %s by %s (%s)%s%s", n,
		text_or(step->time, "?"), NAME_OR(custody_type, step->type, "?"),
		text_or(step->who, "?"), readers ? buf_text(&parts) : "no parts",
		*reason ? ": " : "", reason);
	say_row("", "  signed %s", text_or(step->signer, "?"));
	if ((step->type == CUSTODY_SHARE || step->type == CUSTODY_REKEY) && readers)
		say_readers("to", readers, c);
}

static void say_copy(const struct bundle_copy *copy, const struct config *c)
{
	say_row("Bundle", "%s", text_or(copy->id, "?"));
	say_row("Signer", "%s", text_or(copy->signer, "?"));
	for (enum part_id id = 0; id < PART_COUNT; id++)
		say_part(id, &copy->parts.of[id], c);
	for (size_t n = 0; n < copy->custody.len; n++)
		say_step(n, &copy->custody.items[n], c);
	VEC_EACH(name, &copy->unsigned_members)
		say_row("Unsigned", "%s", *name);
	say_row("Verdict", "%s",
		!copy->intact.value   ? "damaged"
		: copy->trusted.value ? "intact; every signer is trusted"
				      : "intact; signer not checked");
}

bool cmd_verify(struct invocation *in, struct err *e)
{
	SCOPED(reading) r = { 0 };
	SCOPED(arena) arena = { 0 };
	SCOPED(config) config = { 0 };
	struct copy_check check;

	/* Only the keys can tell which files the damage is in. */
	if (!(has_option(in, OPT_SALVAGE) ? reading_begin : reading_find)(&r, in, operand(in, 0),
									  e) ||
	    (r.bundle.cover.json && !has_option(in, OPT_SALVAGE) && !keys_load(&r.keys, in, e)) ||
	    !copy_verify(&r, &arena, &check, e))
		return false;
	ignore_result(config_load(&config, &in->home, ERR_IGNORED)); /* for the readers' names */
	if (!has_option(in, OPT_JSON))
		say_copy(&check.copy, &config);
	else if (!say_shaped(&bundle_copy_shape, &check.copy, e))
		return false;
	*e = check.damage;
	return check.copy.intact.value || reading_is_damaged(&r);
}
