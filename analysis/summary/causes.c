#include "analysis/summary/causes.h"

#include "analysis/waits/chain_text.h"
#include "bundle/evidence/schema.h"

enum { FINDINGS_SHOWN = 6, WAITS_SHOWN = 4 };

static void add_no_finding(struct summary *s, const struct evidence *ev)
{
	SCOPED(buf) list = { 0 };

	summary_add(s, ev->interval.duration_ns.is_known
			       ? "none in what was checked: waits, CPU time, growth and limits"
			       : "none; without an interval (--for), no rate was measured");
	VEC_EACH(what, &ev->waits_not_checked)
		buf_printf(&list, "%s%s", list.len > 0 ? "; " : "", text_or(*what, "?"));
	if (list.len > 0)
		summary_add(s, "Not checked: %s", buf_text(&list));
}

void summary_add_findings(struct summary *s, const struct evidence *ev)
{
	for (size_t n = 0; n < MIN(ev->findings.len, FINDINGS_SHOWN); n++) {
		const struct finding *finding = &ev->findings.items[n];
		summary_begin(s, SECTION_FINDINGS, "Finding");
		summary_add(s, "%s: %s", NAME_OR(finding_id, finding->id, "?"), finding->summary);
		summary_add(s, "To check: %s", finding->next);
	}
	summary_begin(s, SECTION_FINDINGS, "Finding");
	if (ev->findings.len > FINDINGS_SHOWN)
		summary_add(s, "and %zu more in 'show --json'", ev->findings.len - FINDINGS_SHOWN);
	if (ev->findings.len == 0 && !evidence_has_death(ev))
		add_no_finding(s, ev);
}

void summary_add_told_waits(struct summary *s, const struct told_waits *all)
{
	size_t shown = 0;

	summary_begin(s, SECTION_WAITS, "Waits");
	VEC_EACH(told, all) {
		SCOPED(buf) text = { 0 };
		if (told->verdict != VERDICT_WORTH_SHOWING || shown++ >= WAITS_SHOWN)
			continue;
		chain_add_sentence(&text, &told->steps);
		summary_add(s, "%s", buf_text(&text));
	}
	if (shown > WAITS_SHOWN)
		summary_add(s, "and more in 'show --json'");
}

void summary_add_waits(struct summary *s, const struct evidence *ev)
{
	SCOPED(wait_graph) graph = { 0 };

	wait_graph_make(&graph, &ev, 1, &s->arena);
	const struct told_waits told = waits_to_tell(&graph);
	summary_add_told_waits(s, &told);
}
