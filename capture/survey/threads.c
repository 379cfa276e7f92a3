#include "capture/survey/survey.h"

#include "base/data/units.h"
#include "bundle/elf/arch.h"

enum { THREADS_WITH_FILES_MAX = 4096 };

struct thread_survey {
	struct untyped_evidence *ev;
	const struct process *process;
	pid_t tid;
	bool keeps_files;
	json_t *json;
	struct buf text;
};

static struct span read_file(struct thread_survey *t, const char *name)
{
	buf_truncate(&t->text, 0);
	if (!io_read_file(t->process->dir, path_format("task/%d/%s", t->tid, name).text, STATUS_MAX,
			  &t->text, ERR_IGNORED))
		buf_truncate(&t->text, 0);
	return buf_span(&t->text);
}

static struct span keep(struct thread_survey *t, enum part_id part, const char *name,
			struct span text)
{
	if (t->keeps_files && text.len > 0)
		untyped_evidence_attach(t->ev, part, path_format("proc/task/%d/%s", t->tid, name).text,
				text);
	return text;
}

static struct span read_and_keep(struct thread_survey *t, enum part_id part, const char *name)
{
	return keep(t, part, name, read_file(t, name));
}

/* While a process dumps core its stat files show registers, which are not for triage. */
static void keep_stat(struct thread_survey *t, struct span stat)
{
	const struct span sp = stat_word(stat, STAT_SP);
	const struct span pc = stat_word(stat, STAT_PC);
	SCOPED(buf) scrubbed = { 0 };
	if (pc.len == 0)
		return;
	buf_add(&scrubbed, span_slice(stat, 0, (size_t)(sp.data - stat.data)));
	buf_add_text(&scrubbed, "0 0");
	buf_add(&scrubbed, span_from(stat, (size_t)(pc.data - stat.data) + pc.len));
	keep(t, PART_TRIAGE, "stat", buf_span(&scrubbed));
}

static void describe_counters(struct thread_survey *t, struct span stat)
{
	const uint64_t tick_ns = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
	json_t *counters = json_child(t->json, "counters");
	json_put_count(counters, "user_ns", stat_number(stat, STAT_USER_TICKS) * tick_ns);
	json_put_count(counters, "system_ns", stat_number(stat, STAT_SYSTEM_TICKS) * tick_ns);
	json_put_count(counters, "minor_faults", stat_number(stat, STAT_MINOR_FAULTS));
	json_put_count(counters, "major_faults", stat_number(stat, STAT_MAJOR_FAULTS));

	static const char *const scheduler_keys[] = { "on_cpu_ns", "runnable_ns", "timeslices" };
	struct span scheduler = read_and_keep(t, PART_TRIAGE, "schedstat");
	uint64_t value = 0;
	ARRAY_EACH(key, scheduler_keys)
		if (span_to_u64(span_word(&scheduler), 10, &value))
			json_put_count(counters, *key, value);

	const struct span status = read_and_keep(t, PART_TRIAGE, "status");
	if (status.len == 0)
		return;
	json_put_count(counters, "voluntary_switches",
		       status_first(status, "voluntary_ctxt_switches:"));
	json_put_count(counters, "forced_switches",
		       status_first(status, "nonvoluntary_ctxt_switches:"));
	const uint64_t inner = status_last(status, "NSpid:");
	if (inner != 0 && inner != (uint64_t)t->tid)
		json_put_count(t->json, "ns_tid", inner);
}

static void describe_syscall(struct thread_survey *t)
{
	struct span call = read_and_keep(t, PART_MEMORY, "syscall");
	const struct arch *arch = t->process->word == arch_native()->word ? arch_native() : NULL;
	uint64_t number = 0;

	if (span_to_u64(span_word(&call), 10, &number))
		json_put_text(t->json, "syscall", arch_syscall_name(arch, number).text);
}

static void describe_wait(struct thread_survey *t)
{
	const struct span wchan = span_trim(read_file(t, "wchan"));
	if (!span_is(wchan, "0"))
		json_put_span(t->json, "wchan", wchan);
	for (struct span lines = read_and_keep(t, PART_TRIAGE, "stack"); lines.len > 0;) {
		struct span line = span_cut(&lines, '\n');
		span_word(&line);
		json_array_append_new(json_list(t->json, "kernel_stack"),
				      json_bytes(span_trim(line)));
	}
}

static void survey_thread(struct thread_survey *t, json_t *threads, enum thread_detail detail)
{
	const struct span stat = read_file(t, "stat");
	if (stat.len == 0)
		return; /* it has ended meanwhile */
	t->json = json_append_object(threads);
	json_put_count(t->json, "tid", (uint64_t)t->tid);
	json_put(t->json, "name", json_bytes(stat_name(stat)));
	if (detail != THREADS_DYING)
		json_put_span(t->json, "state", stat_word(stat, STAT_STATE));
	json_put_count(t->json, "start_ticks", stat_number(stat, STAT_START_TICKS));
	json_put_count(t->json, "processor", stat_number(stat, STAT_PROCESSOR));
	keep_stat(t, stat);
	describe_counters(t, stat);
	if (detail != THREADS_COUNTERS)
		describe_syscall(t);
	if (detail == THREADS_LIVE)
		describe_wait(t);
}

void survey_threads(struct untyped_evidence *ev, const struct process *p, enum thread_detail detail)
{
	SCOPED(ids) tids = { 0 };
	struct thread_survey t = { .ev = ev, .process = p };
	struct err e;
	if (!ids_list(p->dir, "task", THREADS_MAX, &tids, &e))
		untyped_evidence_gap(ev, "threads", "%s", e.text);
	for (size_t i = 0; i < tids.len; i++) {
		t.tid = tids.items[i];
		t.keeps_files = detail != THREADS_COUNTERS && i < THREADS_WITH_FILES_MAX;
		survey_thread(&t, json_list(ev->json, "threads"), detail);
	}
	buf_release(&t.text);
	if (detail == THREADS_LIVE && geteuid() != 0)
		untyped_evidence_gap(ev, "kernel stacks", "only root may read them");
}
