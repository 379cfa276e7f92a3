#include "base/data/units.h"
#include "cli/commands.h"
#include "cli/reading/common.h"
#include "cli/terminal.h"

static void say_readers(const char *before, const json_t *readers)
{
	JSON_EACH(reader, readers)
		say_row("", "  %s %s", before,
			json_is_string(reader) ? json_string_value(reader) : "?");
}

static void say_step(size_t n, const json_t *step)
{
	SCOPED(buf) parts = { 0 };
	const char *reason = json_text_or(step, "reason", "");
	const json_t *readers = NULL;

	for (enum part_id id = 0; id < PART_COUNT; id++)
		if (json_at(json_at(step, "parts"), part_name(id))) {
			buf_printf(&parts, "%s%s", parts.len > 0 ? ", " : "", part_name(id));
			readers = json_at(json_at(step, "parts"), part_name(id));
		}
	say_row(n == 0 ? "Custody" : "", "%zu. %.19sZ %s by %s (%s)%s%s", n,
		json_text_or(step, "time", "?"), json_text_or(step, "type", "?"),
		json_text_or(step, "who", "?"), parts.len > 0 ? buf_text(&parts) : "no parts",
		*reason ? ": " : "", reason);
	say_row("", "  signed %s", json_text_or(step, "signer", "?"));
	if (json_text_is(step, "type", "share"))
		say_readers("to", readers);
}

static void say_verdict(const json_t *about)
{
	size_t n = 0;

	say_row("Bundle", "%s", json_text_or(about, "id", "?"));
	say_row("Signer", "%s", json_text_or(about, "signer", "?"));
	for (enum part_id id = 0; id < PART_COUNT; id++) {
		const json_t *part = json_at(json_at(about, "parts"), part_name(id));
		const bool is_there = json_at(part, "size_bytes");
		say_row(id == 0 ? "Parts" : "", "%s: %s%s%s", part_name(id),
			json_text_or(part, "state", "?"), is_there ? ", " : "",
			is_there ? size_phrase(json_count_or(part, "size_bytes", 0)).text : "");
		say_readers("for", json_at(part, "readers"));
	}
	JSON_EACH(step, json_at(about, "custody"))
		say_step(n++, step);
	JSON_EACH(name, json_at(about, "unsigned_members"))
		say_row("Unsigned", "%s", json_string_value(name));
	say_row("Verdict", "%s",
		!json_is_true(json_at(about, "intact"))	  ? "damaged"
		: json_is_true(json_at(about, "trusted")) ? "intact; every signer is trusted"
							  : "intact; signer not checked");
}

bool cmd_verify(struct invocation *in, struct err *e)
{
	SCOPED(reading) r = { 0 };
	bool is_intact = true;

	if (!reading_find(&r, in, operand(in, 0), e))
		return false;
	json_auto_t *about = reading_describe(&r);
	for (enum part_id id = 0; id < PART_COUNT; id++) {
		const char *state = json_at(json_at(r.bundle.label.json, "parts"), part_name(id))
					    ? "removed"
					    : "not captured";
		if (bundle_part_entry(&r.bundle, id)) {
			const bool is_fine =
				bundle_verify_part(&r.bundle, id, is_intact ? e : ERR_IGNORED);
			state = is_fine ? "intact" : "damaged";
			is_intact = is_intact && is_fine;
		}
		json_put_text(json_child(json_at(about, "parts"), part_name(id)), "state", state);
	}
	if (!is_intact && e->code != ERR_DAMAGED)
		return err_about(e, "%s", r.path.text);
	json_t *strays = json_list(about, "unsigned_members");
	VEC_EACH(member, &r.bundle.container.members)
		if (!bundle_covers(&r.bundle, member))
			json_array_append_new(strays, json_bytes(span_of(member->name)));
	json_put_bool(about, "intact", is_intact);
	(has_option(in, OPT_JSON) ? say_json : say_verdict)(about);
	return is_intact || err_about(e, "%s", r.path.text);
}
