#include "analysis/summary/summary.h"

#include "analysis/stack/fingerprint.h"
#include "analysis/stack/frame_text.h"
#include "analysis/summary/rows.h"
#include "base/data/units.h"
#include "base/sys/io.h"
#include "bundle/evidence.h"
#include "bundle/evidence/metrics.h"

enum { FRAMES_SHOWN = 8, GROUPS_SHOWN = 5, CALLERS_SHOWN = 3, GAPS_SHOWN = 4, LINES_SHOWN = 3 };

/* Adds "`before`VALUE" to a list that has commas between its items, if there is such a value. */
static void add_item(struct buf *list, const char *before, const char *value)
{
	if (value)
		buf_printf(list, "%s%s%s", list->len > 0 ? ", " : "", before, value);
}

static void row_of(struct summary *s, const struct buf *text)
{
	if (text->len > 0)
		summary_row(s, "%s", buf_text(text));
}

static void add_heading(struct summary *s)
{
	const char *time = json_text_or(s->evidence, "time/wall", "");
	const uint64_t ticks = json_count_or(s->evidence, "host/ticks_per_s", 0);
	const uint64_t started =
		ticks ? json_count_or(s->process, "start_ticks", 0) * (SECOND / ticks) : 0;
	const uint64_t age =
		subtract_capped(json_count_or(s->evidence, "time/boottime_ns", 0), started);

	s->label = json_text_is(s->evidence, "kind", "crash")	  ? "CRASH"
		   : json_text_is(s->evidence, "kind", "import")  ? "IMPORT"
		   : json_text_is(s->evidence, "kind", "trigger") ? "TRIGGER"
								  : "SNAPSHOT";
	summary_row(s, "%s (pid %lu, uid %lu) %s %s, %.10s %.8s UTC%s%s",
		    json_text_or(s->process, "comm", "?"), json_count_or(s->process, "pid", 0),
		    json_count_or(s->process, "uid", 0),
		    json_text_is(s->evidence, "kind", "import") ? "imported on" : "on",
		    json_text_or(s->evidence, "host/hostname", "?"), time,
		    strlen(time) > 11 ? time + 11 : "", started ? ", up " : "",
		    started ? duration_phrase(age).text : "");
}

static void add_container(struct summary *s)
{
	const json_t *container = json_at(s->process, "container");
	SCOPED(buf) text = { 0 };

	add_item(&text, "container ", json_text(container, "name"));
	if (json_text(container, "id"))
		add_item(&text, text.len > 0 ? "id " : "container ",
			 path_format("%.12s", json_text(container, "id")).text);
	add_item(&text, "pod ", json_text_or(container, "pod_name", json_text(container, "pod")));
	add_item(&text, "namespace ", json_text(container, "namespace"));
	add_item(&text, "image ", json_text(container, "image"));
	row_of(s, &text);
}

static void add_program(struct summary *s)
{
	SCOPED(buf) text = { 0 };
	SCOPED(buf) command = { 0 };

	add_item(&text, "", json_text(s->process, "exe"));
	JSON_EACH(module, json_at(s->evidence, "modules"))
		if (json_at(module, "main") && json_text(module, "build_id"))
			add_item(&text, "build ",
				 path_format("%.12s", json_text(module, "build_id")).text);
	add_item(&text, "unit ", json_text(s->process, "unit"));
	s->label = "Program";
	row_of(s, &text);
	add_container(s);
	JSON_EACH(argument, json_at(s->process, "argv"))
		if (command.len < 200)
			buf_printf(&command, "%s%.120s", command.len > 0 ? " " : "",
				   json_is_string(argument) ? json_string_value(argument) : "?");
	s->label = "Command";
	row_of(s, &command);
}

static bool was_raised_by_handler(const json_t *evidence)
{
	JSON_EACH(frame, json_at(json_array_get(json_at(evidence, "threads"), 0), "frames"))
		if (json_is_true(json_at(frame, "interrupted")))
			return json_count_or(evidence, "signal/sender_pid", 0) ==
			       evidence_inner_pid(evidence);
	return false;
}

static void add_occasion(struct summary *s)
{
	const json_t *signal = json_at(s->evidence, "signal");
	const json_t *fault = json_at(signal, "original") ? json_at(signal, "original") : signal;
	SCOPED(buf) reason = { 0 };
	SCOPED(buf) text = { 0 };

	add_item(&reason, "", json_text(s->evidence, "capture/reason"));
	add_item(&reason, "incident ", json_text(s->evidence, "capture/incident"));
	s->label = "Reason";
	row_of(s, &reason);
	if (!signal)
		return;
	buf_add_text(&text, json_text_or(fault, "name", "?"));
	if (json_text(fault, "code_name"))
		buf_printf(&text, " (%s)", json_text(fault, "code_name"));
	if (json_text(fault, "address"))
		buf_printf(&text, " at %s", json_text(fault, "address"));
	if (json_at(signal, "tid")) {
		buf_add_text(&text, " in thread ");
		thread_text(&text, json_array_get(json_at(s->evidence, "threads"), 0));
	}
	if (fault != signal)
		buf_printf(&text, ", judging by its handler's frame; the handler raised %s",
			   json_text_or(signal, "name", "?"));
	else if (was_raised_by_handler(s->evidence))
		buf_add_text(&text, ", raised by its own handler of a signal that was no fault; "
				    "who sent that is not known");
	s->label = "Signal";
	row_of(s, &text);
}

static void add_trigger(struct summary *s)
{
	const json_t *trigger = json_at(s->evidence, "capture/trigger");
	SCOPED(buf) text = { 0 };

	if (!trigger)
		return;
	buf_printf(&text, "%s, on %s", json_text_or(trigger, "condition", "?"),
		   json_text_or(trigger, "target", "?"));
	for (enum metric m = 0; m < METRIC_COUNT; m++)
		if (json_text_is(trigger, "metric", metric_key(m)))
			buf_printf(&text, "; it was %s",
				   metric_phrase(m, json_number_value(json_at(trigger, "value")))
					   .text);
	if (json_array_size(json_at(trigger, "others")) > 0)
		buf_printf(&text, "; chosen among %zu processes",
			   json_array_size(json_at(trigger, "others")) + 1);
	s->label = "Trigger";
	row_of(s, &text);
}

static void add_findings(struct summary *s)
{
	JSON_EACH(finding, json_at(s->evidence, "findings")) {
		s->label = "Finding";
		summary_row(s, "%s: %s", json_text_or(finding, "id", "?"),
			    json_text_or(finding, "summary", ""));
		summary_row(s, "To check: %s", json_text_or(finding, "next", ""));
	}
	s->label = "Finding";
	if (json_array_size(json_at(s->evidence, "findings")) == 0 &&
	    !json_at(s->evidence, "signal"))
		summary_row(s, json_at(s->evidence, "interval")
				       ? "none: no lock cycle, busy thread, throttling, pressure "
					 "or near limit"
				       : "none; without an interval (--for), no rate was measured");
}

static void add_crashed_stack(struct summary *s, const json_t *thread)
{
	const size_t culprit =
		frames_first_own(json_at(thread, "frames"), json_at(s->evidence, "signal"));
	SCOPED(buf) lines = { 0 };

	s->label = "Stack";
	stack_lines(&lines, thread, subtract_capped(culprit, 2), FRAMES_SHOWN, FRAME_BRIEF);
	for (struct span rest = buf_span(&lines); rest.len > 0;) {
		const struct span line = span_cut(&rest, '\0');
		summary_row(s, "%.*s", SPAN_ARG(line));
	}
}

static void add_group(struct summary *s, const json_t *group)
{
	const json_t *frames = json_at(json_array_get(group, 0), "frames");
	const size_t first = frames_first_own(frames, NULL);
	SCOPED(buf) text = { 0 };

	group_text(&text, group);
	for (size_t i = first; i < MIN(first + CALLERS_SHOWN, json_array_size(frames)); i++) {
		if (i > first && frame_is_runtime(json_array_get(frames, i)))
			break;
		buf_add_text(&text, i == first ? ": " : " < ");
		frame_text(&text, json_array_get(frames, i), i == first ? FRAME_BRIEF : FRAME_NAME);
	}
	row_of(s, &text);
}

static void add_threads(struct summary *s)
{
	json_auto_t *groups = threads_grouped(s->evidence);
	const size_t first = json_at(s->evidence, "signal") && json_array_size(groups) > 0;

	if (first > 0)
		add_crashed_stack(s, json_array_get(json_array_get(groups, 0), 0));
	s->label = first > 0 ? "Others" : "Threads";
	for (size_t i = first; i < MIN(first + GROUPS_SHOWN, json_array_size(groups)); i++)
		add_group(s, json_array_get(groups, i));
	if (json_array_size(groups) > first + GROUPS_SHOWN)
		summary_row(s, "and %zu more stacks",
			    json_array_size(groups) - first - GROUPS_SHOWN);
}

static void add_limits(struct summary *s)
{
	const json_t *limits = json_at(s->evidence, "cgroup/limits");
	SCOPED(buf) text = { 0 };
	uint64_t used = 0, max = 0;

	if (json_get_count(s->process, "memory/resident_bytes", &used))
		add_item(&text, "resident ", size_phrase(used).text);
	if (json_get_count(limits, "memory/used_bytes", &used) &&
	    json_get_count(limits, "memory/max_bytes", &max))
		add_item(&text, "cgroup memory ",
			 path_format("%s of %s", size_phrase(used).text, size_phrase(max).text)
				 .text);
	if (json_get_count(s->process, "fd_count", &used) &&
	    json_get_count(s->process, "limits/open_files/soft", &max))
		add_item(&text, "fds ", path_format("%lu of %lu", used, max).text);
	if (json_get_count(limits, "pids/used", &used) && json_get_count(limits, "pids/max", &max))
		add_item(&text, "tasks ", path_format("%lu of %lu", used, max).text);
	if (json_get_count(limits, "cpu/quota_us", &used) &&
	    json_get_count(limits, "cpu/period_us", &max) && max > 0)
		add_item(&text, "quota ",
			 path_format("%.3g CPUs", (double)used / (double)max).text);
	s->label = "Usage";
	row_of(s, &text);
}

static void add_last_words(struct summary *s)
{
	const json_t *lines = json_at(s->evidence, "kernel_log");
	SCOPED(buf) names = { 0 };

	s->label = "Kernel";
	for (size_t i = subtract_capped(json_array_size(lines), LINES_SHOWN);
	     i < json_array_size(lines); i++)
		summary_row(s, "%s", json_text_or(json_array_get(lines, i), "text", ""));
	JSON_EACH(attachment, json_at(s->evidence, "attachments"))
		add_item(&names, "", json_text(attachment, "file"));
	s->label = "Said";
	if (names.len > 0)
		summary_row(s, "in the memory part: %s", buf_text(&names));
}

static void add_gaps(struct summary *s)
{
	size_t others = 0;

	s->label = "Gaps";
	JSON_EACH(gap, json_at(s->evidence, "gaps"))
		if (json_text_is(gap, "what", "core") || others++ < GAPS_SHOWN)
			summary_row(s, "%s: %s", json_text_or(gap, "what", "?"),
				    json_text_or(gap, "why", "?"));
	if (others > GAPS_SHOWN)
		summary_row(s, "and %zu more in 'show --json'", others - GAPS_SHOWN);
}

static void add_proof(struct summary *s)
{
	const json_t *bundle = json_at(s->evidence, "bundle");
	const char *core = json_text_or(s->evidence, "capture/core", "none");
	const json_t *held = json_at(s->evidence, "capture/held_ms");
	size_t files = 0, stored = 0;
	SCOPED(buf) text = { 0 };

	JSON_EACH(module, json_at(s->evidence, "modules")) {
		files += !json_text_is(module, "path", "[vdso]");
		stored += json_is_true(json_at(module, "stored"));
	}
	if (strcmp(core, "none") == 0)
		buf_add_text(&text, "no core");
	else
		buf_printf(&text, strcmp(core, "stacks") == 0 ? "core of %s only" : "core %s",
			   core);
	buf_add_text(&text, strcmp(core, "none") != 0 && !json_at(bundle, "parts/memory")
				    ? " (not in this copy)"
				    : "");
	buf_printf(&text, ", %zu of %zu binaries%s", stored, files,
		   stored > 0 && !json_at(bundle, "parts/binaries") ? " (not in this copy)" : "");
	if (held)
		buf_printf(&text, ", %s for %s", json_at(s->evidence, "signal") ? "held" : "paused",
			   duration_phrase(
				   (uint64_t)(MIN(MAX(json_number_value(held), 0), 1e12) * 1e6))
				   .text);
	buf_add_text(&text, json_is_false(json_at(s->process, "verified"))
				    ? ", identity not verified"
				    : "");
	buf_add_text(&text, json_is_true(json_at(bundle, "trusted")) ? ", signer trusted"
								     : ", signer not checked");
	s->label = "Proof";
	row_of(s, &text);
	if (json_count_or(bundle, "seen/count", 0) > 1)
		summary_row(s, "seen %lu times since %.19sZ, as %s",
			    json_count_or(bundle, "seen/count", 0),
			    json_text_or(bundle, "seen/first", "?"),
			    json_text_or(s->evidence, "fingerprint", "?"));
}

json_t *summary_rows(const json_t *evidence)
{
	static void (*const sections[])(struct summary *) = {
		add_heading,	     add_program,    add_occasion,     add_trigger,
		add_findings,	     add_threads,    summary_add_time, add_limits,
		summary_add_history, add_last_words, add_gaps,	       add_proof
	};
	struct summary s = { evidence, json_at(evidence, "process"), json_array(), "" };

	ARRAY_EACH(section, sections)
		(*section)(&s);
	return s.rows;
}
