#include "analysis/report/report.h"

#include "analysis/report/flame.h"
#include "analysis/report/history.h"
#include "analysis/report/html.h"
#include "analysis/stack/frame_text.h"
#include "analysis/summary/summary.h"
#include "base/data/units.h"
#include "base/sys/io.h"

enum { STACKS_MAX = 200, THREADS_CHARTED = 24, MAPPINGS_CHARTED = 12, MAP_LINES_MAX = 2000 };

#define ROW "\n<tr>"
#define TABLE_END "</table>"
#define CODE "td class=\"code\""
#define KEY(n) "<i class=\"key c" #n "\"></i>"

static void add_findings(struct buf *page, const json_t *evidence)
{
	JSON_EACH(finding, json_at(evidence, "findings")) {
		buf_add_text(page, "\n<section class=\"finding\">");
		html_element(page, "h3", "%s", json_text_or(finding, "id", "?"));
		html_element(page, "p", "%s", json_text_or(finding, "summary", ""));
		html_element(page, "p class=\"dim\"", "To check: %s",
			     json_text_or(finding, "next", ""));
		buf_add_text(page, "</section>");
	}
}

/* The rows that have no section of their own. */
static void add_facts(struct buf *page, const json_t *rows)
{
	static const char *const kept[] = { "Program", "Command", "Reason",  "Signal",
					    "Trigger", "Usage",	  "Profile", "Trace",
					    "Kernel",  "Said",	  "Proof" };
	bool is_kept = false;

	buf_add_text(page, "\n<table>");
	JSON_EACH(row, rows) {
		const char *label = json_text_or(row, "label", "");
		is_kept = is_kept && !*label;
		ARRAY_EACH(each, kept)
			is_kept = is_kept || strcmp(label, *each) == 0;
		if (!is_kept)
			continue;
		buf_add_text(page, ROW);
		html_element(page, "th", "%s", label);
		html_element(page, "td", "%s", json_text_or(row, "text", ""));
	}
	buf_add_text(page, TABLE_END);
}

static void add_lines(struct buf *page, struct span lines, char delimiter, size_t limit)
{
	buf_add_text(page, "<pre>");
	for (size_t n = 0; lines.len > 0 && n < limit; n++) {
		const struct span line = span_cut(&lines, delimiter);
		html_element(page, "span", "%.*s", SPAN_ARG(line));
		buf_add_byte(page, '\n');
	}
	buf_add_text(page, lines.len > 0 ? "(and more)</pre>" : "</pre>");
}

static void add_stacks(struct buf *page, const json_t *evidence)
{
	json_auto_t *groups = threads_grouped(evidence);

	buf_add_text(page, "\n<h2>Stacks</h2>");
	for (size_t i = 0; i < MIN(json_array_size(groups), STACKS_MAX); i++) {
		SCOPED(buf) heading = { 0 };
		SCOPED(buf) lines = { 0 };
		group_text(&heading, json_array_get(groups, i));
		stack_lines(&lines, json_array_get(json_array_get(groups, i), 0), 0, SIZE_MAX,
			    FRAME_FULL);
		html_element(page, "h3", "%s%s",
			     i == 0 && json_at(evidence, "signal") ? "Crashed: " : "",
			     buf_text(&heading));
		add_lines(page, buf_span(&lines), '\0', SIZE_MAX);
	}
	if (json_array_size(groups) > STACKS_MAX)
		html_element(page, "p", "'inquest stack' has %zu more.",
			     json_array_size(groups) - STACKS_MAX);
}

/* Moves out of `items` the one with the greatest sum of these two counts. */
static json_t *take_greatest(json_t *items, const char *first, const char *second)
{
	size_t most = 0;
	uint64_t greatest = 0;

	for (size_t i = 0; i < json_array_size(items); i++) {
		const uint64_t sum = json_count_or(json_array_get(items, i), first, 0) +
				     json_count_or(json_array_get(items, i), second, 0);
		most = sum > greatest ? i : most;
		greatest = MAX(greatest, sum);
	}
	json_t *taken = json_incref(json_array_get(items, most));
	json_array_remove(items, most);
	return taken;
}

static void add_thread_time(struct buf *page, const json_t *evidence)
{
	static const char *const keys[] = { "on_cpu_ns", "runnable_ns", "asleep_ns" };
	const uint64_t duration = json_count_or(evidence, "interval/duration_ns", 0);
	json_auto_t *rest = json_copy(json_at(evidence, "interval/threads"));

	if (json_array_size(rest) == 0)
		return;
	html_table(page, path_format("Thread time, over %s", duration_phrase(duration).text).text,
		   "Thread||>" KEY(0) "On a CPU|>" KEY(1) "Waiting for one|>" KEY(
			   2) "Asleep|Last asleep in");
	for (size_t n = 0; n < THREADS_CHARTED && json_array_size(rest) > 0; n++) {
		json_auto_t *sample = take_greatest(rest, keys[0], keys[1]);
		SCOPED(buf) who = { 0 };
		uint64_t shares[ARRAY_LEN(keys)];
		for (size_t i = 0; i < ARRAY_LEN(keys); i++)
			shares[i] = percent_of(json_count_or(sample, keys[i], 0), duration);
		thread_text(&who, sample);
		buf_add_text(page, ROW);
		html_element(page, "td", "%s", buf_text(&who));
		html_bar(page, shares, ARRAY_LEN(shares));
		ARRAY_EACH(share, shares)
			html_element(page, HTML_NUMBER, "%lu%%", *share);
		html_element(page, "td", "%s", json_text_or(sample, "asleep_in", ""));
	}
	buf_add_text(page, TABLE_END);
	if (json_array_size(rest) > 0)
		html_element(page, "p class=\"dim\"", "%zu quieter threads are left out.",
			     json_array_size(rest));
}

static void add_gauge(struct buf *page, const char *name, uint64_t used, uint64_t max,
		      struct phrase (*phrase)(uint64_t))
{
	if (max == 0)
		return;
	buf_add_text(page, ROW);
	html_element(page, "td", "%s", name);
	html_bar(page, (const uint64_t[]){ percent_of(used, max) }, 1);
	html_element(page, HTML_NUMBER, "%s",
		     phrase ? phrase(used).text : path_format("%lu", used).text);
	html_element(page, HTML_NUMBER, "%s",
		     phrase ? phrase(max).text : path_format("%lu", max).text);
}

static void add_limits(struct buf *page, const json_t *evidence)
{
	const json_t *limits = json_at(evidence, "cgroup/limits");
	const uint64_t periods = json_count_or(evidence, "interval/duration_ns", 0) /
				 MAX(json_count_or(limits, "cpu/period_us", 0), 1);

	if (!json_at(evidence, "process/fd_count"))
		return;
	html_table(page, "Use against limits", "Resource||>Used|>Limit");
	add_gauge(page, "Memory of the cgroup", json_count_or(limits, "memory/used_bytes", 0),
		  json_count_or(limits, "memory/max_bytes", 0), size_phrase);
	if (json_at(evidence, "interval/limiting_cpu/usage_usec"))
		add_gauge(page, "CPU time of the cgroup, in the interval",
			  json_count_or(evidence, "interval/limiting_cpu/usage_usec", 0) * 1000,
			  periods * json_count_or(limits, "cpu/quota_us", 0), duration_phrase);
	add_gauge(page, "Tasks of the cgroup", json_count_or(limits, "pids/used", 0),
		  json_count_or(limits, "pids/max", 0), NULL);
	add_gauge(page, "Open descriptors", json_count_or(evidence, "process/fd_count", 0),
		  json_count_or(evidence, "process/limits/open_files/soft", 0), NULL);
	add_gauge(page, "Resident memory, of the host's",
		  json_count_or(evidence, "process/memory/resident_bytes", 0),
		  json_count_or(evidence, "host/memory_bytes", 0), size_phrase);
	buf_add_text(page, TABLE_END);
}

static void add_pressure(struct buf *page, const json_t *evidence)
{
	static const char *const averages[] = { "some/avg10", "some/avg60", "some/avg300" };
	const uint64_t duration = json_count_or(evidence, "interval/duration_ns", 0);
	const char *scope = NULL, *resource = NULL;
	json_t *resources = NULL, *figures = NULL;

	if (json_object_size(json_at(evidence, "pressure")) == 0)
		return;
	html_table(page, "Pressure: the share of time in which some task was stalled",
		   "On|Of|Last 10 s|>10 s|>1 min|>5 min|>Interval");
	json_object_foreach(json_at(evidence, "pressure"), scope, resources)
		json_object_foreach(resources, resource, figures) {
			const double recent = json_number_value(json_at(figures, averages[0]));
			uint64_t stalled_us = 0;
			buf_add_text(page, ROW);
			html_element(page, "td", "%s", resource);
			html_element(page, "td", "%s",
				     strcmp(scope, "system") == 0 ? "the host" : "its cgroup");
			html_bar(page, (const uint64_t[]){ (uint64_t)MIN(MAX(recent, 0), 100) }, 1);
			ARRAY_EACH(average, averages)
				html_element(page, HTML_NUMBER, "%.1f%%",
					     json_number_value(json_at(figures, *average)));
			if (json_get_count(evidence,
					   path_format("interval/pressure/%s/%s/some/total_us",
						       scope, resource)
						   .text,
					   &stalled_us))
				html_element(page, HTML_NUMBER, "%lu%%",
					     percent_of(stalled_us * 1000, duration));
			else
				html_element(page, HTML_NUMBER, "not sampled");
		}
	buf_add_text(page, TABLE_END);
}

static void add_memory(struct buf *page, const json_t *evidence, struct span maps)
{
	json_auto_t *rest = json_array();
	const char *name = NULL;
	json_t *sums = NULL;
	uint64_t total = 0;

	json_object_foreach(json_at(evidence, "process/memory/by_name"), name, sums) {
		json_t *entry = json_append_object(rest);
		json_object_update(entry, sums);
		json_put(entry, "name", json_string(name));
		total += json_count_or(sums, "resident_bytes", 0);
	}
	if (total == 0)
		return;
	html_table(page, "Memory map", "Largest mappings|Share of resident|>Resident|>Reserved");
	for (size_t n = 0; n < MAPPINGS_CHARTED && json_array_size(rest) > 0; n++) {
		json_auto_t *entry = take_greatest(rest, "resident_bytes", "");
		buf_add_text(page, ROW);
		html_element(page, CODE, "%s", json_text_or(entry, "name", "?"));
		html_bar(page,
			 (const uint64_t[]){
				 percent_of(json_count_or(entry, "resident_bytes", 0), total) },
			 1);
		html_element(page, HTML_NUMBER, "%s",
			     size_phrase(json_count_or(entry, "resident_bytes", 0)).text);
		html_element(page, HTML_NUMBER, "%s",
			     size_phrase(json_count_or(entry, "virtual_bytes", 0)).text);
	}
	buf_add_text(page, TABLE_END "<details><summary>Every mapping</summary>");
	add_lines(page, maps, '\n', MAP_LINES_MAX);
	buf_add_text(page, "</details>");
}

static void add_modules(struct buf *page, const json_t *evidence)
{
	html_table(page, "Modules", "Path|Build ID|File");
	JSON_EACH(module, json_at(evidence, "modules")) {
		buf_add_text(page, ROW);
		html_element(page, CODE, "%s", json_text_or(module, "path", "?"));
		html_element(page, CODE, "%s", json_text_or(module, "build_id", "none"));
		html_element(page, "td", "%s%s",
			     json_is_true(json_at(module, "stored")) ? "captured" : "not captured",
			     json_is_true(json_at(module, "deleted")) ? ", deleted on disk" : "");
	}
	buf_add_text(page, TABLE_END);
}

static void add_gaps(struct buf *page, const json_t *evidence)
{
	if (json_array_size(json_at(evidence, "gaps")) == 0)
		return;
	html_table(page, "Gaps", "What|Why");
	JSON_EACH(gap, json_at(evidence, "gaps")) {
		buf_add_text(page, ROW);
		html_element(page, "th", "%s", json_text_or(gap, "what", "?"));
		html_element(page, "td", "%s", json_text_or(gap, "why", "?"));
	}
	buf_add_text(page, TABLE_END);
}

static void add_custody(struct buf *page, const json_t *evidence)
{
	html_table(page, "Custody", "When (UTC)|Step|By|Signed with");
	JSON_EACH(step, json_at(evidence, "bundle/custody")) {
		buf_add_text(page, ROW);
		html_element(page, "th", "%.19s", json_text_or(step, "time", "?"));
		html_element(page, "td", "%s%s%s", json_text_or(step, "type", "?"),
			     *json_text_or(step, "reason", "") ? ": " : "",
			     json_text_or(step, "reason", ""));
		html_element(page, "td", "%s", json_text_or(step, "who", "?"));
		html_element(page, CODE, "%s", json_text_or(step, "signer", "?"));
	}
	buf_add_text(page, TABLE_END);
}

void report_format(struct buf *page, const json_t *evidence, struct span maps)
{
	json_auto_t *rows = summary_rows(evidence);
	const json_t *heading = json_array_get(rows, 0);

	html_begin(page, path_format("%s: %s", json_text_or(heading, "label", "?"),
				     json_text_or(heading, "text", "?"))
				 .text);
	add_findings(page, evidence);
	add_facts(page, rows);
	report_add_history(page, evidence);
	add_thread_time(page, evidence);
	report_add_flame_graph(page, evidence);
	add_stacks(page, evidence);
	add_limits(page, evidence);
	add_pressure(page, evidence);
	add_memory(page, evidence, maps);
	add_modules(page, evidence);
	add_gaps(page, evidence);
	add_custody(page, evidence);
	html_element(page, "footer",
		     "From the triage part of bundle %s, by inquest. This page is not encrypted.",
		     json_text_or(evidence, "id", "?"));
	html_end(page);
}
