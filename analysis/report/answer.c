#include "analysis/report/answer.h"

#include "analysis/report/html.h"
#include "bundle/evidence/schema.h"

enum { FINDINGS_MAX = 50, CHAINS_MAX = 8 };

/* A box for each party, and beneath it an arrow with what it waits for. */
static void add_chain(struct buf *page, const struct chain_steps *steps)
{
	if (steps->len == 0)
		return;
	buf_add_text(page, "\n<ol class=\"chain\">");
	VEC_EACH(step, steps) {
		buf_add_text(page, "<li><div>");
		html_element(page, "b", "%s", text_or(step->who, "?"));
		if (step->place)
			html_element(page, "p class=\"code\"", "%s", step->place);
		buf_add_text(page, "</div>");
		if (step->doing)
			html_element(page, "p", "%s", step->doing);
		buf_add_text(page, "</li>");
	}
	buf_add_text(page, "</ol>");
}

static void add_finding(struct buf *page, const struct finding *finding)
{
	buf_add_text(page, "\n<section class=\"finding\">");
	html_element(page, "h3", "%s", NAME_OR(finding_id, finding->id, "?"));
	html_element(page, "p", "%s", finding->summary);
	add_chain(page, &finding->figures.chain);
	html_element(page, "p class=\"dim\"", "To check: %s", finding->next);
	buf_add_text(page, "</section>");
}

void report_add_answer(struct buf *page, const struct evidence *ev, const struct told_waits *waits)
{
	size_t chains = 0;

	for (size_t n = 0; n < MIN(ev->findings.len, FINDINGS_MAX); n++)
		add_finding(page, &ev->findings.items[n]);
	if (ev->findings.len > FINDINGS_MAX)
		html_element(page, "p", "'inquest show --json' has %zu more.",
			     ev->findings.len - FINDINGS_MAX);
	if (ev->findings.len == 0)
		html_element(page, "p", "No cause was found in what was checked.");
	VEC_EACH(what, &ev->waits_not_checked)
		if (ev->findings.len == 0)
			html_element(page, "p class=\"dim\"", "Not checked: %s",
				     text_or(*what, "?"));
	VEC_EACH(told, waits) {
		if (told->verdict != VERDICT_WORTH_SHOWING || chains++ >= CHAINS_MAX)
			continue;
		if (chains == 1)
			html_element(page, "h2", "Waits that a healthy service may have too");
		add_chain(page, &told->steps);
	}
}
