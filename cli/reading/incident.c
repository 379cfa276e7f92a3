#include "cli/reading/incident.h"

#include "analyst/analyse.h"
#include "cli/selection.h"
#include "cli/terminal.h"

/* Keys from a pipe cannot be loaded twice, so they pass from one reading to the next. */
struct series {
	struct keyring keys;
	bool has_keys;
	bundle_visitor *visit;
	void *context;
};

static void series_release(struct series *s)
{
	keyring_release(&s->keys);
}

static bool read_next(struct series *s, struct invocation *in, const char *name, struct err *e)
{
	SCOPED(reading) r = { 0 };

	r.keys = TAKE(s->keys);
	const bool is_open = s->has_keys
				     ? reading_find(&r, in, name, e) && reading_assess(&r, in, e)
				     : reading_begin(&r, in, name, e);
	const bool is_read = is_open && s->visit(&r, in, s->context, e);
	if (is_read)
		reading_audit(&r, in->command);
	else if (has_option(in, OPT_INCIDENT))
		invocation_audit_refusal(in, e);
	s->has_keys = s->has_keys || is_open;
	s->keys = TAKE(r.keys);
	return is_read;
}

static bool read_series(struct invocation *in, struct series *s, size_t *left_out, struct err *e)
{
	SCOPED(strings) names = { 0 };

	if (!select_bundles(in, &names, e))
		return false;
	VEC_EACH(name, &names) {
		if (read_next(s, in, *name, e))
			continue;
		if (!has_option(in, OPT_INCIDENT) || !s->has_keys || ++*left_out == names.len)
			return false;
		tell("leaving out a bundle: %s", e->text);
	}
	return true;
}

bool reading_each(struct invocation *in, bundle_visitor *visit, void *context, struct err *e)
{
	SCOPED(series) s = { .visit = visit, .context = context };
	size_t left_out = 0;

	return read_series(in, &s, &left_out, e);
}

static bool add_member(struct reading *r, const struct invocation *in, void *context, struct err *e)
{
	struct incident *i = context;
	SCOPED(evidence) ev = { 0 };

	r->wants_data = has_option(in, OPT_DATA);
	if (!analyse_bundle(r, &in->values[OPT_DEBUG_DIR], &ev, e) || !VEC_PUSH(&i->members, e, ev))
		return false;
	ev = (struct evidence){ 0 };
	return true;
}

bool incident_read(struct invocation *in, struct incident *out, struct err *e)
{
	SCOPED(series) s = { .visit = add_member, .context = out };
	size_t left_out = 0;

	out->id = option_text(in, OPT_INCIDENT);
	if (!read_series(in, &s, &left_out, e))
		return false;
	if (left_out > 0)
		evidence_add_gap(
			&out->whole,
			(struct gap){
				.name = "bundles",
				.why = phrase_format("%zu could not be read", left_out).text });
	return incident_explain(out, e);
}
