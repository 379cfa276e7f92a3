#include "analysis/report/report.h"

#include "analysis/report/flame.h"
#include "analysis/report/history.h"
#include "analysis/report/html.h"
#include "analysis/report/resources.h"
#include "analysis/stack/listing.h"
#include "analysis/summary/summary.h"
#include "bundle/evidence/schema.h"

enum { STACKS_MAX = 200 };

static void add_title(struct buf *page, const struct summary_row *heading)
{
	SCOPED(buf) title = { 0 };

	buf_printf(&title, "%s: %s", heading->label, heading->text);
	html_begin(page, buf_text(&title));
}

static void add_findings(struct buf *page, const struct evidence *ev)
{
	VEC_EACH(finding, &ev->findings) {
		buf_add_text(page, "\n<section class=\"finding\">");
		html_element(page, "h3", "%s", NAME_OR(finding_id, finding->id, "?"));
		html_element(page, "p", "%s", finding->summary);
		html_element(page, "p class=\"dim\"", "To check: %s", finding->next);
		buf_add_text(page, "</section>");
	}
}

/* The rows of the summary, but for the sections that the page shows in full. */
static void add_facts(struct buf *page, const struct summary *summary)
{
	static const bool is_shown_in_full[SECTION_COUNT] = {
		[SECTION_HEADING] = true,  [SECTION_FINDINGS] = true, [SECTION_THREADS] = true,
		[SECTION_INTERVAL] = true, [SECTION_HISTORY] = true,  [SECTION_GAPS] = true,
	};

	buf_add_text(page, "\n<table>");
	VEC_EACH(row, &summary->rows) {
		if (is_shown_in_full[row->section])
			continue;
		buf_add_text(page, HTML_ROW);
		html_element(page, "th", "%s", row->label);
		html_element(page, "td", "%s", row->text);
	}
	buf_add_text(page, HTML_TABLE_END);
}

static void add_stacks(struct buf *page, const struct evidence *ev)
{
	SCOPED(arena) arena = { 0 };
	const struct stack_listing stacks = stacks_listed(ev, FOLD_RUNTIME, &arena);

	buf_add_text(page, "\n<h2>Stacks</h2>");
	for (size_t i = 0; i < MIN(stacks.len, STACKS_MAX); i++) {
		html_element(page, "h3", "%s%s", stacks.items[i].has_crashed ? "Crashed: " : "",
			     stacks.items[i].heading);
		buf_add_text(page, "<pre>");
		VEC_EACH(line, &stacks.items[i].lines)
			html_line(page, span_of(*line));
		buf_add_text(page, "</pre>");
	}
	if (stacks.len > STACKS_MAX)
		html_element(page, "p", "'inquest stack' has %zu more.", stacks.len - STACKS_MAX);
	page->failed = page->failed || arena.failed;
}

static void add_modules(struct buf *page, const struct evidence *ev)
{
	html_table(page, "Modules", "Path|Build ID|File");
	VEC_EACH(module, &ev->modules) {
		buf_add_text(page, HTML_ROW);
		html_element(page, HTML_CODE, "%s", text_or(module->path, "?"));
		html_element(page, HTML_CODE, "%s", text_or(module->build_id, "none"));
		html_element(page, "td", "%s%s", module->stored.value ? "captured" : "not captured",
			     module->deleted.value ? ", deleted on disk" : "");
	}
	buf_add_text(page, HTML_TABLE_END);
}

static void add_gaps(struct buf *page, const struct evidence *ev)
{
	if (ev->gaps.len == 0)
		return;
	html_table(page, "Gaps", "What|Why");
	VEC_EACH(gap, &ev->gaps) {
		buf_add_text(page, HTML_ROW);
		html_element(page, "th", "%s", gap_what(gap));
		html_element(page, "td", "%s", text_or(gap->why, "?"));
	}
	buf_add_text(page, HTML_TABLE_END);
}

static void add_custody(struct buf *page, const struct bundle_copy *copy)
{
	html_table(page, "Custody", "When (UTC)|Step|By|Signed with");
	VEC_EACH(step, &copy->custody) {
		const char *reason = text_or(step->reason, "");
		buf_add_text(page, HTML_ROW);
		html_element(page, "th", "%.19s", text_or(step->time, "?"));
		html_element(page, "td", "%s%s%s", NAME_OR(custody_type, step->type, "?"),
			     *reason ? ": " : "", reason);
		html_element(page, "td", "%s", text_or(step->who, "?"));
		html_element(page, HTML_CODE, "%s", text_or(step->signer, "?"));
	}
	buf_add_text(page, HTML_TABLE_END);
}

void report_format(struct buf *page, const struct evidence *ev, struct span maps)
{
	SCOPED(summary) summary = { 0 };

	if (!summary_make(ev, &summary, ERR_IGNORED)) {
		page->failed = true;
		return;
	}
	add_title(page, &summary.rows.items[0]);
	add_findings(page, ev);
	add_facts(page, &summary);
	report_add_history(page, ev);
	report_add_thread_time(page, &ev->interval);
	report_add_flame_graph(page, &ev->profile);
	add_stacks(page, ev);
	report_add_limits(page, ev);
	report_add_pressure(page, ev);
	report_add_memory(page, &ev->process.memory, maps);
	add_modules(page, ev);
	add_gaps(page, ev);
	add_custody(page, &ev->bundle);
	html_element(page, "footer",
		     "From the triage part%s of bundle %s, by inquest. This page is not encrypted.",
		     ev->exception.message ? " and the memory part" : "", text_or(ev->id, "?"));
	html_end(page);
}
