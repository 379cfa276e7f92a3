#include "analyst/analyse.h"

#include "analysis/findings/findings.h"
#include "analysis/stack/symbols.h"
#include "analysis/time/profile.h"
#include "analysis/time/series.h"
#include "analysis/time/trace.h"
#include "analyst/copy.h"
#include "bundle/evidence/schema.h"

/* The stacks can do without a binaries part that is absent, lost, or that no key opens. */
static bool open_binaries(struct reading *r, struct symbol_sources *sources, struct err *e)
{
	return reading_part(r, PART_BINARIES, &sources->binaries, e) || e->code != ERR_DAMAGED ||
	       reading_is_damaged(r);
}

static bool read_with_symbols(struct reading *r, const struct strings *debug_dirs,
			      struct evidence *ev, struct err *e)
{
	struct symbol_sources sources = { .debug_dirs = debug_dirs,
					  .file_max_bytes = MIN(r->spare_memory / 6, 4 * GIB) };

	return reading_evidence(r, ev, e) && open_binaries(r, &sources, e) &&
	       (symbols_add(ev, &sources, e) ||
		err_about(e, "%s: the binaries part", r->path.text));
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
