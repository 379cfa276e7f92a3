#include "analyst/analyse.h"

#include "analysis/findings/findings.h"
#include "analysis/stack/symbols.h"
#include "analysis/time/profile.h"
#include "analysis/time/series.h"
#include "analysis/time/trace.h"
#include "analysis/waits/edges.h"
#include "analyst/copy.h"
#include "analyst/stored_logs.h"
#include "analyst/unwind_again.h"
#include "bundle/evidence/schema.h"

/* The stacks can do without a binaries part that is absent, lost, or that no key opens. */
static bool check_binaries(struct reading *r, struct err *e)
{
	struct part *binaries = NULL;

	return reading_part(r, PART_BINARIES, &binaries, e) || e->code != ERR_DAMAGED ||
	       reading_is_damaged(r);
}

/* A reader who lacks the key of the memory part goes without the message. */
static void read_message(struct reading *r, struct evidence *ev)
{
	struct part *memory = NULL;
	SCOPED(buf) text = { 0 };

	ev->exception.message = NULL;
	if (r->wants_data && ev->exception.has_message &&
	    reading_part(r, PART_MEMORY, &memory, ERR_IGNORED) &&
	    part_read(memory, MESSAGE_NAME, 64 * KIB, &text, ERR_IGNORED))
		ev->exception.message = arena_text(&ev->arena, buf_span(&text));
}

static bool read_with_symbols(struct reading *r, const struct strings *debug_dirs,
			      struct evidence *ev, struct err *e)
{
	SCOPED(module_files) files = { r, ev, .supplied.paths = debug_dirs };
	SCOPED(examiner) examiner = { 0 };

	if (!reading_evidence(r, ev, e) || !check_binaries(r, e) || !module_files_open(&files, e))
		return false;
	read_message(r, ev);
	if (r->wants_data)
		stored_logs_read_last_lines(r, ev);
	unwind_again(&files, &examiner);
	symbols_add(ev, &examiner, &files.process);
	*e = files.damage;
	return e->code == 0;
}

bool analyse_bundle(struct reading *r, const struct strings *debug_dirs, struct evidence *out,
		    struct err *e)
{
	SCOPED(evidence) ev = { 0 };
	SCOPED(time_spans) spans = { 0 };

	if (!read_with_symbols(r, debug_dirs, &ev, e) || !reading_spans(r, &spans, e))
		return false;
	trace_summarise(&ev, &spans);
	profile_summarise(&ev);
	series_summarise(&ev);
	waits_complete(&ev);
	findings_derive(&ev);
	ev.bundle = copy_describe(r, &ev.arena);
	ev.bundle.seen = copy_crash_count(r, &ev.arena);
	if (!arena_check(&ev.arena, e))
		return false;
	*out = TAKE(ev);
	return true;
}

bool analyse_label(const struct reading *r, struct evidence *out, struct err *e)
{
	const struct label *label = &r->bundle.label.says;
	SCOPED(evidence) ev = { .findings.is_known = true };

	evidence_from_label(&ev, label);
	if (reading_has_lost_evidence(r))
		evidence_add_gap(&ev, (struct gap){ .name = EVIDENCE_NAME,
						    .why = "it is lost; 'inquest open --salvage' "
							   "extracts what is left" });
	else
		evidence_gap(
			&ev, GAP_CORE,
			"only the label was kept (%s); 'inquest doctor' on that host says more",
			NAME_OR(degraded, label->degraded, "?"));
	ev.bundle = copy_describe(r, &ev.arena);
	if (!arena_check(&ev.arena, e))
		return false;
	*out = TAKE(ev);
	return true;
}
