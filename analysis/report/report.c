#include "analysis/report/report.h"

#include "analysis/report/answer.h"
#include "analysis/report/flame.h"
#include "analysis/report/history.h"
#include "analysis/report/html.h"
#include "analysis/report/resources.h"
#include "analysis/report/stacks.h"
#include "analysis/summary/incident.h"
#include "analysis/summary/summary.h"
#include "bundle/evidence/schema.h"

enum { STACKS_MAX = 200, STACKS_OF_MEMBER_MAX = 30 };

static void add_title(struct buf *page, const struct summary_row *heading)
{
	SCOPED(buf) title = { 0 };

	buf_printf(&title, "%s: %s", heading->label, heading->text);
	html_begin(page, buf_text(&title));
}

#define SECTION(name) (UINT32_C(1) << SECTION_##name)

/* The summary's rows of those sections. */
static void add_rows(struct buf *page, const struct summary *summary, uint32_t sections)
{
	buf_add_text(page, "\n<table>");
	VEC_EACH(row, &summary->rows) {
		if (!(sections >> row->section & 1))
			continue;
		buf_add_text(page, HTML_ROW);
		html_element(page, "th", "%s", row->label);
		html_element(page, "td", "%s", row->text);
	}
	buf_add_text(page, HTML_TABLE_END);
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

static bool has_data(const struct evidence *ev)
{
	return ev->exception.message || ev->last_lines.len > 0;
}

void report_format(struct buf *page, const struct evidence *ev, struct span maps)
{
	const uint32_t of_cause = SECTION(SIGNAL) | SECTION(TRIGGER) | SECTION(MESSAGE);
	const uint32_t shown_in_full = SECTION(HEADING) | SECTION(FINDINGS) | SECTION(WAITS) |
				       SECTION(THREADS) | SECTION(INTERVAL) | SECTION(HISTORY) |
				       SECTION(GAPS);
	SCOPED(summary) summary = { 0 };
	SCOPED(wait_graph) graph = { 0 };

	if (!summary_make(ev, &summary, ERR_IGNORED)) {
		page->failed = true;
		return;
	}
	wait_graph_make(&graph, &ev, 1, &summary.arena);
	const struct told_waits waits = waits_to_tell(&graph);
	add_title(page, &summary.rows.items[0]);
	report_add_answer(page, ev, &waits);
	add_rows(page, &summary, of_cause);
	html_element(page, "h2", "Stacks");
	report_add_stacks(page, ev, &graph, &waits, STACKS_MAX);
	html_element(page, "h2", "The process");
	add_rows(page, &summary, ~(of_cause | shown_in_full));
	report_add_history(page, ev);
	report_add_thread_time(page, &ev->interval);
	report_add_flame_graph(page, &ev->profile);
	report_add_limits(page, ev);
	report_add_pressure(page, ev);
	report_add_memory(page, &ev->process.memory, maps);
	add_modules(page, ev);
	add_gaps(page, ev);
	add_custody(page, &ev->bundle);
	html_element(page, "footer",
		     "From the triage part%s of bundle %s, by inquest. This page is not encrypted.",
		     has_data(ev) ? " and the memory part" : "", text_or(ev->id, "?"));
	html_end(page);
}

static bool differs(const struct incident *i, const struct evidence *member)
{
	VEC_EACH(difference, &i->differences)
		if (difference->process == member)
			return true;
	return false;
}

static void add_member(struct buf *page, const struct incident *i, const struct evidence *member,
		       bool is_open)
{
	SCOPED(summary) summary = { 0 };

	page->failed = page->failed || !summary_make(member, &summary, ERR_IGNORED);
	buf_add_text(page, is_open ? "\n<details class=\"member\" open>"
				   : "\n<details class=\"member\">");
	html_element(page, "summary", "%s (pid %lu), bundle %s", text_or(member->process.comm, "?"),
		     member->process.pid.value, text_or(member->id, "?"));
	add_rows(page, &summary,
		 SECTION(COMMAND) | SECTION(SIGNAL) | SECTION(MESSAGE) | SECTION(USAGE) |
			 SECTION(LOG_FILES) | SECTION(GAPS));
	report_add_stacks(page, member, &i->graph, &i->waits, STACKS_OF_MEMBER_MAX);
	buf_add_text(page, "</details>");
}

/* The processes that matter come first, and the first few of them are unfolded. */
static void add_members(struct buf *page, const struct incident *i)
{
	enum { OPEN_MAX = 4 };
	SCOPED(buf) idle = { 0 };
	size_t count = 0;

	html_element(page, "h2", "Processes");
	VEC_EACH(member, &i->members)
		if (differs(i, member))
			add_member(page, i, member, count++ < OPEN_MAX);
	VEC_EACH(member, &i->members) {
		if (differs(i, member))
			continue;
		const bool matters = report_process_matters(member, &i->graph, &i->waits);
		add_member(matters ? page : &idle, i, member, matters && count++ < OPEN_MAX);
	}
	buf_add(page, buf_span(&idle));
	page->failed = page->failed || idle.failed;
}

void report_format_incident(struct buf *page, const struct incident *i)
{
	SCOPED(summary) summary = { 0 };
	bool has_memory = false;

	if (!summary_of_incident(i, &summary, ERR_IGNORED)) {
		page->failed = true;
		return;
	}
	add_title(page, &summary.rows.items[0]);
	report_add_answer(page, &i->whole, &i->waits);
	add_rows(page, &summary, SECTION(THREADS) | SECTION(PROGRAM) | SECTION(GAPS));
	add_members(page, i);
	VEC_EACH(member, &i->members)
		has_memory = has_memory || has_data(member);
	html_element(
		page, "footer",
		"From the triage part%s of %zu bundles, by inquest. This page is not encrypted.",
		has_memory ? " and the memory part" : "", i->members.len);
	html_end(page);
}
