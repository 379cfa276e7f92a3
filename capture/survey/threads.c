#include "capture/survey/survey.h"

#include <sys/syscall.h>

#include "base/data/units.h"
#include "bundle/elf/arch.h"
#include "bundle/evidence/schema.h"
#include "capture/trace/continuation.h"

enum { THREADS_WITH_FILES_MAX = 4096 };

struct thread_survey {
	struct evidence *ev;
	const struct process *process;
	pid_t tid;
	bool keeps_files;
	struct thread *thread;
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
		evidence_attach(t->ev, part, path_format("proc/task/%d/%s", t->tid, name).text,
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
	struct thread_counters *counters = &t->thread->counters;
	counters->user_ns = number_of(stat_number(stat, STAT_USER_TICKS) * tick_ns);
	counters->system_ns = number_of(stat_number(stat, STAT_SYSTEM_TICKS) * tick_ns);
	counters->minor_faults = number_of(stat_number(stat, STAT_MINOR_FAULTS));
	counters->major_faults = number_of(stat_number(stat, STAT_MAJOR_FAULTS));

	struct number *const columns[] = { &counters->on_cpu_ns, &counters->runnable_ns,
					   &counters->timeslices };
	struct span scheduler = read_and_keep(t, PART_TRIAGE, "schedstat");
	uint64_t value = 0;
	ARRAY_EACH(column, columns)
		if (span_to_u64(span_word(&scheduler), 10, &value))
			**column = number_of(value);

	const struct span status = read_and_keep(t, PART_TRIAGE, "status");
	if (status.len == 0)
		return;
	counters->voluntary_switches = number_of(status_first(status, "voluntary_ctxt_switches:"));
	counters->forced_switches = number_of(status_first(status, "nonvoluntary_ctxt_switches:"));
	const uint64_t inner = status_last(status, "NSpid:");
	if (inner != 0 && inner != (uint64_t)t->tid)
		t->thread->ns_tid = number_of(inner);
}

/* A thread that is completing a call for an earlier capture waits in ppoll. */
static uint64_t original_call(const struct thread_survey *t, uint64_t number, struct span rest)
{
	SCOPED_FD int mem = 0;
	struct returning_call c = { .call.number = number };
	struct span pc = span_cut_last(&rest, ' ');
	struct span sp = span_cut_last(&rest, ' ');

	if (number == SYS_ppoll && span_skip(&pc, "0x") && span_to_u64(span_trim(pc), 16, &c.pc) &&
	    span_skip(&sp, "0x") && span_to_u64(sp, 16, &c.sp) &&
	    io_open(t->process->dir, "mem", O_RDONLY, &mem, ERR_IGNORED))
		continuation_find_original(reader_of_fd(&mem), &c);
	return c.call.number;
}

static void describe_syscall(struct thread_survey *t)
{
	struct span call = read_and_keep(t, PART_MEMORY, "syscall");
	const struct arch *arch = t->process->word == arch_native()->word ? arch_native() : NULL;
	uint64_t number = 0;

	if (span_to_u64(span_word(&call), 10, &number))
		t->thread->syscall = evidence_text(
			t->ev, arch_syscall_name(arch, original_call(t, number, call)).text);
}

static void describe_wait(struct thread_survey *t)
{
	const struct span wchan = span_trim(read_file(t, "wchan"));
	if (!span_is(wchan, "0"))
		t->thread->wchan = arena_text(&t->ev->arena, wchan);
	for (struct span lines = read_and_keep(t, PART_TRIAGE, "stack"); lines.len > 0;) {
		struct span line = span_cut(&lines, '\n');
		span_word(&line);
		LIST_PUSH(&t->ev->arena, &t->thread->kernel_stack,
			  text_or(arena_string(&t->ev->arena, span_trim(line)), ""));
	}
}

static void survey_thread(struct thread_survey *t, enum thread_detail detail)
{
	const struct span stat = read_file(t, "stat");
	if (stat.len == 0)
		return; /* the thread has ended meanwhile */
	t->thread = LIST_PUSH(&t->ev->arena, &t->ev->threads,
			      (struct thread){ .tid = (uint64_t)t->tid });
	if (!t->thread)
		return;
	t->thread->name = arena_string(&t->ev->arena, stat_name(stat));
	if (detail != THREADS_DYING)
		t->thread->state =
			shape_value_named(&thread_state_shape, stat_word(stat, STAT_STATE));
	t->thread->start_ticks = number_of(stat_number(stat, STAT_START_TICKS));
	t->thread->processor = number_of(stat_number(stat, STAT_PROCESSOR));
	keep_stat(t, stat);
	describe_counters(t, stat);
	if (detail != THREADS_COUNTERS)
		describe_syscall(t);
	if (detail == THREADS_LIVE)
		describe_wait(t);
}

void survey_threads(struct evidence *ev, const struct process *p, enum thread_detail detail,
		    size_t with_files_max)
{
	SCOPED(ids) tids = { 0 };
	struct thread_survey t = { .ev = ev, .process = p };
	struct err e;
	if (!ids_list(p->dir, "task", THREADS_MAX, &tids, &e))
		evidence_gap(ev, GAP_THREADS, "%s", e.text);
	for (size_t i = 0; i < tids.len; i++) {
		t.tid = tids.items[i];
		t.keeps_files = i < MIN(with_files_max, THREADS_WITH_FILES_MAX);
		survey_thread(&t, detail);
	}
	buf_release(&t.text);
	if (detail != THREADS_COUNTERS && with_files_max < MIN(tids.len, THREADS_WITH_FILES_MAX))
		evidence_gap(ev, GAP_RAW_FILES, "only %zu threads have theirs: memory was short",
			     with_files_max);
	if (detail == THREADS_LIVE && geteuid() != 0)
		evidence_gap(ev, GAP_KERNEL_STACKS, "only root may read them");
}
