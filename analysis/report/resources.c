#include "analysis/report/resources.h"

#include "analysis/report/html.h"
#include "analysis/stack/frame_text.h"
#include "analysis/tables/ranking.h"
#include "analysis/time/shares.h"
#include "bundle/evidence/schema.h"

enum { THREADS_CHARTED = 24, MAPPINGS_CHARTED = 12, MAP_LINES_MAX = 2000 };

/* A swatch in the colour of a bar's Nth share. */
#define KEY(n) "<i class=\"key c" #n "\"></i>"

static void add_thread_row(struct buf *page, const struct thread_time *time,
			   struct number duration_ns)
{
	const uint64_t shares[] = { number_percent(time->grown.on_cpu_ns, duration_ns),
				    number_percent(time->grown.runnable_ns, duration_ns),
				    number_percent(time->asleep_ns, duration_ns) };
	SCOPED(buf) who = { 0 };

	thread_text(&who, time->tid, time->name);
	buf_add_text(page, HTML_ROW);
	html_element(page, "td", "%s", buf_text(&who));
	html_bar(page, shares, ARRAY_LEN(shares));
	ARRAY_EACH(share, shares)
		html_element(page, HTML_NUMBER, "%lu%%", *share);
	html_element(page, "td", "%s", text_or(time->asleep_in, ""));
}

void report_add_thread_time(struct buf *page, const struct interval *interval)
{
	// clang-format off
	static const char columns[] = "Thread||>" KEY(0) "On a CPU|>" KEY(1) "Waiting for one|>"
				      KEY(2) "Asleep|Last asleep in";
	// clang-format on
	const struct phrase duration = duration_phrase(number_or(interval->duration_ns, 0));
	struct ranking busiest = RANKING(THREADS_CHARTED);

	if (interval->threads.len == 0)
		return;
	for (size_t i = 0; i < interval->threads.len; i++)
		ranking_offer(&busiest, i, thread_awake_ns(&interval->threads.items[i]));
	html_table(page, phrase_format("Thread time, over %s", duration.text).text, columns);
	VEC_EACH(ranked, &busiest)
		add_thread_row(page, &interval->threads.items[ranked->place],
			       interval->duration_ns);
	buf_add_text(page, HTML_TABLE_END);
	if (interval->threads.len > busiest.len)
		html_element(page, "p class=\"dim\"", "%zu quieter threads are left out.",
			     interval->threads.len - busiest.len);
}

/* A resource that has no limit gets no row. */
static void add_gauge(struct buf *page, const char *name, struct number used, struct number max,
		      struct phrase (*phrase)(uint64_t))
{
	if (number_or(max, 0) == 0)
		return;
	buf_add_text(page, HTML_ROW);
	html_element(page, "td", "%s", name);
	html_bar(page, (const uint64_t[]){ number_percent(used, max) }, 1);
	html_element(page, HTML_NUMBER, "%s", phrase(number_or(used, 0)).text);
	html_element(page, HTML_NUMBER, "%s", phrase(max.value).text);
}

static void add_cpu_gauge(struct buf *page, const struct evidence *ev)
{
	const struct cpu_limit *limit = &ev->cgroup.limits.cpu;
	const struct number used_us = ev->interval.limiting_cpu.usage_usec;
	const uint64_t allowed_ns = number_or(ev->interval.duration_ns, 0) /
				    MAX(number_or(limit->period_us, 0), 1) *
				    number_or(limit->quota_us, 0);

	if (used_us.is_known)
		add_gauge(page, "CPU time of the cgroup, in the interval",
			  number_of(number_or(used_us, 0) * 1000), number_of(allowed_ns),
			  duration_phrase);
}

void report_add_limits(struct buf *page, const struct evidence *ev)
{
	const struct cgroup_limits *limits = &ev->cgroup.limits;
	const struct process_info *process = &ev->process;

	if (!process->fd_count.is_known)
		return;
	html_table(page, "Use against limits", "Resource||>Used|>Limit");
	add_gauge(page, "Memory of the cgroup", limits->memory.used_bytes, limits->memory.max_bytes,
		  size_phrase);
	add_cpu_gauge(page, ev);
	add_gauge(page, "Tasks of the cgroup", limits->pids.used, limits->pids.max, count_phrase);
	add_gauge(page, "Open descriptors", process->fd_count,
		  process->limits.of[LIMIT_OPEN_FILES].soft, count_phrase);
	add_gauge(page, "Resident memory, of the host's", process->memory.resident_bytes,
		  ev->host.memory_bytes, size_phrase);
	buf_add_text(page, HTML_TABLE_END);
}

static void add_pressure_row(struct buf *page, const struct evidence *ev, enum pressure_scope scope,
			     enum resource resource)
{
	const struct stall *some = &ev->pressure.in[scope].of[resource].some;
	const double averages[] = { some->avg10.value, some->avg60.value, some->avg300.value };
	const struct number in_interval = stalled_percent(&ev->interval, scope, resource);

	buf_add_text(page, HTML_ROW);
	html_element(page, "td", "%s", NAME_OR(resource, resource, "?"));
	html_element(page, "td", "%s", scope == SCOPE_SYSTEM ? "the host" : "its cgroup");
	html_bar(page, (const uint64_t[]){ (uint64_t)MIN(MAX(some->avg10.value, 0), 100) }, 1);
	ARRAY_EACH(average, averages)
		html_element(page, HTML_NUMBER, "%.1f%%", *average);
	if (in_interval.is_known)
		html_element(page, HTML_NUMBER, "%lu%%", in_interval.value);
	else
		html_element(page, HTML_NUMBER, "not sampled");
}

void report_add_pressure(struct buf *page, const struct evidence *ev)
{
	SCOPED(buf) rows = { 0 };

	for (enum pressure_scope scope = 0; scope < SCOPE_COUNT; scope++)
		for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++)
			if (pressure_is_known(&ev->pressure.in[scope].of[resource]))
				add_pressure_row(&rows, ev, scope, resource);
	page->failed = page->failed || rows.failed;
	if (rows.len == 0)
		return;
	html_table(page, "Pressure: the share of time in which some task was stalled",
		   "On|Of|Last 10 s|>10 s|>1 min|>5 min|>Interval");
	buf_add(page, buf_span(&rows));
	buf_add_text(page, HTML_TABLE_END);
}

static void add_maps(struct buf *page, struct span maps)
{
	buf_add_text(page, "<details><summary>Every mapping</summary><pre>");
	for (size_t n = 0; maps.len > 0 && n < MAP_LINES_MAX; n++)
		html_line(page, span_cut(&maps, '\n'));
	buf_printf(page, "%s</pre></details>", maps.len > 0 ? "(and more)" : "");
}

void report_add_memory(struct buf *page, const struct memory_use *memory, struct span maps)
{
	struct ranking largest = RANKING(MAPPINGS_CHARTED);
	uint64_t total_bytes = 0;

	for (size_t i = 0; i < memory->by_name.len; i++) {
		ranking_offer(&largest, i, memory->by_name.items[i].resident_bytes);
		total_bytes = add_capped(total_bytes, memory->by_name.items[i].resident_bytes);
	}
	if (total_bytes == 0)
		return;
	html_table(page, "Memory map", "Largest mappings|Share of resident|>Resident|>Reserved");
	VEC_EACH(ranked, &largest) {
		const struct mapping_total *mapping = &memory->by_name.items[ranked->place];
		buf_add_text(page, HTML_ROW);
		html_element(page, HTML_CODE, "%s", text_or(mapping->name, "?"));
		html_bar(page,
			 (const uint64_t[]){ percent_of(mapping->resident_bytes, total_bytes) }, 1);
		html_element(page, HTML_NUMBER, "%s", size_phrase(mapping->resident_bytes).text);
		html_element(page, HTML_NUMBER, "%s", size_phrase(mapping->virtual_bytes).text);
	}
	buf_add_text(page, HTML_TABLE_END);
	add_maps(page, maps);
}
