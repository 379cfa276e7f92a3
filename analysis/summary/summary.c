#include "analysis/summary/summary.h"

#include "analysis/stack/frame_text.h"
#include "analysis/stack/own_frames.h"
#include "analysis/summary/causes.h"
#include "analysis/summary/stacks.h"
#include "analysis/summary/time.h"
#include "analysis/summary/title.h"
#include "analysis/time/shares.h"
#include "bundle/evidence/schema.h"

enum {
	GAPS_SHOWN = 4,
	KERNEL_LINES_SHOWN = 3,
	COMMAND_BYTES_SHOWN = 200,
	LOG_LINE_BYTES_SHOWN = 300,
};

/* Adds "`prefix`VALUE" to a list that has commas between its items, unless the value is NULL. */
static void add_item(struct buf *list, const char *prefix, const char *value)
{
	if (value)
		buf_printf(list, "%s%s%s", list->len > 0 ? ", " : "", prefix, value);
}

static void add_unless_empty(struct summary *s, const struct buf *text)
{
	if (text->len > 0)
		summary_add(s, "%s", buf_text(text));
}

static struct phrase short_id(const char *id)
{
	return phrase_format("%.12s", id);
}

/* How long the process had been running. */
static struct number process_age_ns(const struct evidence *ev)
{
	const uint64_t ticks_per_s = number_or(ev->host.ticks_per_s, 0);
	const uint64_t tick_ns = ticks_per_s > 0 ? SECOND / ticks_per_s : 0;
	const uint64_t start_ns = number_or(ev->process.start_ticks, 0) * tick_ns;

	return number_if(start_ns > 0,
			 subtract_capped(number_or(ev->time.boottime_ns, 0), start_ns));
}

static void add_heading(struct summary *s, const struct evidence *ev)
{
	static const char *const labels[KIND_COUNT] = {
		[KIND_CRASH] = "CRASH", [KIND_IMPORT] = "IMPORT", [KIND_TRIGGER] = "TRIGGER"
	};
	const char *date = text_or(ev->time.wall, "");
	const char *time_of_day = date + strnlen(date, strlen("YYYY-MM-DDT"));
	const struct number age_ns = process_age_ns(ev);

	summary_begin(s, SECTION_HEADING, text_or(labels[ev->kind], "SNAPSHOT"));
	summary_add(s, "%s (pid %lu, uid %lu) %s %s, %.10s %.8s UTC%s%s",
		    text_or(ev->process.comm, "?"), number_or(ev->process.pid, 0),
		    number_or(ev->process.uid, 0), ev->kind == KIND_IMPORT ? "imported on" : "on",
		    text_or(ev->host.hostname, "?"), date, time_of_day,
		    age_ns.is_known ? ", up " : "",
		    age_ns.is_known ? duration_phrase(age_ns.value).text : "");
}

static void add_container(struct summary *s, const struct container_info *container)
{
	SCOPED(buf) text = { 0 };

	add_item(&text, "container ", container->name);
	if (container->id)
		add_item(&text, container->name ? "id " : "container ",
			 short_id(container->id).text);
	add_item(&text, "pod ", text_or(container->pod_name, container->pod));
	add_item(&text, "namespace ", container->namespace);
	add_item(&text, "image ", container->image);
	add_unless_empty(s, &text);
}

static bool is_module_path(const struct evidence *ev, const char *path)
{
	VEC_EACH(module, &ev->modules)
		if (text_equal(module->path, path))
			return true;
	return false;
}

static void add_program(struct summary *s, const struct evidence *ev)
{
	const struct module_info *program = evidence_main_module(ev);
	SCOPED(buf) text = { 0 };

	/* The kernel knows only of the loader, if that was asked to start the program. */
	const bool has_other_name = program && program->path &&
				    !text_equal(program->path, ev->process.exe) &&
				    is_module_path(ev, ev->process.exe);
	add_item(&text, "", has_other_name ? program->path : ev->process.exe);
	add_item(&text, "started through ", has_other_name ? ev->process.exe : NULL);
	if (program && program->build_id)
		add_item(&text, "build ", short_id(program->build_id).text);
	add_item(&text, "version ", version_of(ev));
	add_item(&text, "unit ", ev->process.unit);
	summary_begin(s, SECTION_PROGRAM, "Program");
	add_unless_empty(s, &text);
	add_container(s, &ev->process.container);
}

static void add_command(struct summary *s, const struct evidence *ev)
{
	SCOPED(buf) text = { 0 };

	VEC_EACH(argument, &ev->process.argv)
		if (text.len < COMMAND_BYTES_SHOWN)
			buf_printf(&text, "%s%.120s", text.len > 0 ? " " : "",
				   text_or(*argument, "?"));
	summary_begin(s, SECTION_COMMAND, "Command");
	add_unless_empty(s, &text);
}

static void add_reason(struct summary *s, const struct evidence *ev)
{
	SCOPED(buf) text = { 0 };

	add_item(&text, "", ev->capture.reason);
	add_item(&text, "incident ", ev->capture.incident);
	summary_begin(s, SECTION_REASON, "Reason");
	add_unless_empty(s, &text);
}

static bool was_raised_by_handler(const struct evidence *ev)
{
	VEC_EACH(frame, crash_frames(ev))
		if (frame->interrupted)
			return number_or(ev->signal.sender_pid, 0) ==
			       process_inner_pid(&ev->process);
	return false;
}

static void add_signal(struct summary *s, const struct evidence *ev)
{
	const struct signal_info *signal = &ev->signal;
	const struct fault *fault = signal_first_fault(signal);
	SCOPED(buf) text = { 0 };

	summary_begin(s, SECTION_SIGNAL, "Exit");
	if (ev->exit.status.is_known)
		summary_add(s, "with status %lu", ev->exit.status.value);
	if (!evidence_has_signal(ev))
		return;
	buf_add_text(&text, fault->name);
	if (fault == &signal->fatal && signal->code_name)
		buf_printf(&text, " (%s)", signal->code_name);
	if (fault->address.is_known)
		buf_printf(&text, " at 0x%lx", fault->address.value);
	if (signal->tid.is_known && ev->threads.len > 0) {
		buf_add_text(&text, " in thread ");
		thread_text(&text, ev->threads.items[0].tid, thread_name(ev->threads.items));
	}
	if (fault == &signal->original)
		buf_printf(&text, ", judging by its handler's frame; the handler raised %s",
			   signal->fatal.name);
	else if (was_raised_by_handler(ev))
		buf_add_text(&text, ", raised by its own handler of a signal that was no fault; "
				    "who sent that is not known");
	summary_begin(s, SECTION_SIGNAL, "Signal");
	add_unless_empty(s, &text);
}

static void add_trigger(struct summary *s, const struct evidence *ev)
{
	const struct trigger *trigger = &ev->capture.trigger;
	SCOPED(buf) text = { 0 };

	if (!trigger->condition)
		return;
	buf_printf(&text, "%s, on %s", trigger->condition, text_or(trigger->target, "?"));
	for (enum metric m = 0; m < METRIC_COUNT; m++)
		if (text_equal(trigger->metric, metric_key(m)))
			buf_printf(&text, "; it was %s",
				   metric_phrase(m, trigger->value.value).text);
	if (trigger->others.len > 0)
		buf_printf(&text, "; chosen among %zu processes", trigger->others.len + 1);
	summary_begin(s, SECTION_TRIGGER, "Trigger");
	add_unless_empty(s, &text);
}

/* Adds "`prefix`USED of MAX", if both are known. */
static void add_use(struct buf *list, const char *prefix, struct number used, struct number max,
		    struct phrase (*phrase)(uint64_t))
{
	if (!number_is_finite(used) || !number_is_finite(max))
		return;
	add_item(list, prefix, phrase(used.value).text);
	buf_printf(list, " of %s", phrase(max.value).text);
}

static void add_usage(struct summary *s, const struct evidence *ev)
{
	const struct process_info *process = &ev->process;
	const struct cgroup_limits *limits = &ev->cgroup.limits;
	const struct cpu_limit *cpu = &limits->cpu;
	SCOPED(buf) text = { 0 };

	if (number_is_finite(process->memory.resident_bytes))
		add_item(&text, "resident ",
			 size_phrase(process->memory.resident_bytes.value).text);
	add_use(&text, "cgroup memory ", limits->memory.used_bytes, limits->memory.max_bytes,
		size_phrase);
	add_use(&text, "fds ", process->fd_count, process->limits.of[LIMIT_OPEN_FILES].soft,
		count_phrase);
	add_use(&text, "tasks ", limits->pids.used, limits->pids.max, count_phrase);
	if (number_is_finite(cpu->quota_us) && number_or(cpu->period_us, 0) > 0) {
		const double cpus = (double)cpu->quota_us.value / (double)cpu->period_us.value;
		add_item(&text, "quota ", phrase_format("%.3g CPUs", cpus).text);
	}
	summary_begin(s, SECTION_USAGE, "Usage");
	add_unless_empty(s, &text);
}

static void add_kernel_log(struct summary *s, const struct evidence *ev)
{
	const size_t count = ev->kernel_log.len;

	summary_begin(s, SECTION_KERNEL_LOG, "Kernel");
	for (size_t i = subtract_capped(count, KERNEL_LINES_SHOWN); i < count; i++)
		summary_add(s, "%s", text_or(ev->kernel_log.items[i].text, ""));
}

static void add_log_files(struct summary *s, const struct evidence *ev)
{
	SCOPED(buf) names = { 0 };

	VEC_EACH(log, &ev->attachments)
		add_item(&names, "", log->file);
	summary_begin(s, SECTION_LOG_FILES, "Said");
	VEC_EACH(line, &ev->last_lines)
		summary_add(s, "| %.*s", LOG_LINE_BYTES_SHOWN, *line);
	if (names.len > 0)
		summary_add(
			s, "%sin the memory part: %s",
			ev->last_lines.len > 0
				? "(that may hold private data) 'inquest logs' prints all that is "
				: "",
			buf_text(&names));
}

/* Gaps in the core are always shown. */
static void add_gaps(struct summary *s, const struct evidence *ev)
{
	size_t others = 0;

	summary_begin(s, SECTION_GAPS, "Gaps");
	VEC_EACH(gap, &ev->gaps)
		if (gap->subject == GAP_CORE || others++ < GAPS_SHOWN)
			summary_add(s, "%s: %s", gap_what(gap), text_or(gap->why, "?"));
	if (others > GAPS_SHOWN)
		summary_add(s, "and %zu more in 'show --json'", others - GAPS_SHOWN);
}

static const char *note_if_removed(const struct evidence *ev, enum part_id id)
{
	VEC_EACH(damage, &ev->bundle.damage)
		if (damage->kind == DAMAGE_LOST && text_equal(damage->part, part_name(id)))
			return " (damaged in this copy)";
	return ev->bundle.parts.of[id].size_bytes.is_known ? "" : " (not in this copy)";
}

static void add_core_text(struct buf *out, const struct evidence *ev)
{
	const enum core_state core = ev->capture.core;

	if (core == CORE_IS_UNKNOWN || core == CORE_IS_ABSENT)
		buf_add_text(out, "no core");
	else
		buf_printf(out, "core %s%s",
			   core == CORE_IS_STACKS ? "of stacks only"
						  : NAME_OR(core_state, core, "?"),
			   note_if_removed(ev, PART_MEMORY));
}

static void add_binaries_text(struct buf *out, const struct evidence *ev)
{
	size_t files = 0, stored = 0;

	VEC_EACH(module, &ev->modules) {
		files += !text_equal(module->path, "[vdso]");
		stored += module->stored.value;
	}
	buf_printf(out, ", %zu of %zu binaries%s", stored, files,
		   stored > 0 ? note_if_removed(ev, PART_BINARIES) : "");
}

static void add_damage(struct summary *s, const struct damages *all)
{
	bool has_losses = false, has_unsigned = false;

	VEC_EACH(damage, all) {
		has_losses = has_losses || damage->kind == DAMAGE_LOST;
		has_unsigned = has_unsigned || damage->kind == DAMAGE_UNSIGNED;
	}
	if (all->len > 0)
		summary_add(s, "salvaged from a damaged copy%s%s",
			    has_losses ? "; some of it is lost" : "",
			    has_unsigned ? "; no signature covers some or all of it" : "");
}

static void add_proof(struct summary *s, const struct evidence *ev)
{
	const struct crash_count *seen = &ev->bundle.seen;
	const double held_ms = MIN(MAX(ev->capture.held_ms.value, 0), 1e12);
	SCOPED(buf) text = { 0 };

	add_core_text(&text, ev);
	add_binaries_text(&text, ev);
	if (ev->capture.held_ms.is_known)
		buf_printf(&text, ", %s for %s", evidence_has_death(ev) ? "held" : "paused",
			   duration_phrase((uint64_t)(held_ms * (double)MILLISECOND)).text);
	if (ev->process.verified.is_known && !ev->process.verified.value)
		buf_add_text(&text, ", identity not verified");
	buf_add_text(&text, ev->bundle.trusted.value ? ", signer trusted" : ", signer not checked");
	summary_begin(s, SECTION_PROOF, "Proof");
	add_damage(s, &ev->bundle.damage);
	add_unless_empty(s, &text);
	if (number_or(seen->count, 0) > 1)
		summary_add(s, "seen %lu times since %.19sZ, as %s", seen->count.value,
			    text_or(seen->first, "?"), text_or(ev->fingerprint, "?"));
}

static void (*const sections[SECTION_COUNT])(struct summary *, const struct evidence *) = {
	[SECTION_HEADING] = add_heading,
	[SECTION_PROGRAM] = add_program,
	[SECTION_RUNTIME] = summary_add_runtime,
	[SECTION_COMMAND] = add_command,
	[SECTION_REASON] = add_reason,
	[SECTION_SIGNAL] = add_signal,
	[SECTION_TRIGGER] = add_trigger,
	[SECTION_FINDINGS] = summary_add_findings,
	[SECTION_MESSAGE] = summary_add_message,
	[SECTION_WAITS] = summary_add_waits,
	[SECTION_THREADS] = summary_add_stacks,
	[SECTION_INTERVAL] = summary_add_interval,
	[SECTION_PRESSURE] = summary_add_pressure,
	[SECTION_PROFILE] = summary_add_profile,
	[SECTION_TRACE] = summary_add_trace,
	[SECTION_USAGE] = add_usage,
	[SECTION_HISTORY] = summary_add_history,
	[SECTION_KERNEL_LOG] = add_kernel_log,
	[SECTION_LOG_FILES] = add_log_files,
	[SECTION_GAPS] = add_gaps,
	[SECTION_PROOF] = add_proof,
};

bool summary_make(const struct evidence *ev, struct summary *out, struct err *e)
{
	SCOPED(summary) s = { 0 };

	ARRAY_EACH(add_section, sections)
		(*add_section)(&s, ev);
	if (!arena_check(&s.arena, e))
		return false;
	*out = TAKE(s);
	return true;
}
