#include "analysis/time/trace.h"

#include "analysis/tables/ranking.h"
#include "base/data/index.h"
#include "base/sys/names.h"
#include "bundle/elf/arch.h"

enum { SLOWEST_MAX = 10, OPERATIONS_MAX = 1000, THREADS_MAX = 1000, SYSCALLS_MAX = 100 };

static uint64_t duration_of(const struct time_span *s)
{
	return s->end_ns - s->start_ns;
}

static struct episode episode_of(const struct time_span *s)
{
	return (struct episode){ s->tid, s->start_ns, duration_of(s) };
}

static void increase(struct number *n, uint64_t more)
{
	*n = number_of(add_capped(n->value, more));
}

static struct phrase syscall_phrase(const struct evidence *ev, const struct time_span *call)
{
	return arch_syscall_name(arch_named(ev->host.arch), call->value);
}

/* NULL if the trace has no such probe. */
static struct probe_info *probe_of(const struct evidence *ev, const struct time_span *s)
{
	return s->value < ev->trace.probes.len ? &ev->trace.probes.items[s->value] : NULL;
}

void trace_span_name(struct buf *out, const struct evidence *ev, const struct time_span *s)
{
	if (s->kind == SPAN_CALL) {
		buf_add_text(out, syscall_phrase(ev, s).text);
	} else if (s->kind == SPAN_PROBE) {
		const struct probe_info *probe = probe_of(ev, s);
		buf_add_text(out, probe && probe->symbol ? probe->symbol : "probe");
	} else if (span_is_state(s)) {
		buf_add_text(out, span_kind_name(s->kind));
	} else {
		buf_printf(out, "%s %lu", span_kind_name(s->kind), s->value);
	}
}

/* System calls. */

/* A call that waits for work to come is not slow, however long it takes. */
static bool waits_for_work(const char *call)
{
	// clang-format off
	static const char *const waiting[] = {
		"accept", "accept4", "clock_nanosleep", "epoll_pwait", "epoll_pwait2", "epoll_wait",
		"futex", "io_getevents", "io_uring_enter", "msgrcv", "nanosleep", "pause", "poll",
		"ppoll", "pselect6", "read", "readv", "recvfrom", "recvmmsg", "recvmsg",
		"restart_syscall", "rt_sigsuspend", "rt_sigtimedwait", "select", "semop",
		"semtimedop", "wait4", "waitid",
	};
	// clang-format on

	ARRAY_EACH(name, waiting)
		if (text_equal(call, *name))
			return true;
	return false;
}

struct syscall_totals {
	LIST_MEMBERS(struct syscall_total);
	struct index by_number;
};

static void syscall_totals_release(struct syscall_totals *all)
{
	index_release(&all->by_number);
}

/* Adds a call to the total for its number. Returns that total, or NULL if memory runs out. */
static const struct syscall_total *count_call(struct evidence *ev, struct syscall_totals *all,
					      const struct time_span *call)
{
	size_t place = 0;

	if (!index_add(&all->by_number, INDEX_KEY(call->value), &place))
		ev->arena.failed = true;
	else if (place == all->len)
		LIST_PUSH(
			&ev->arena, all,
			(struct syscall_total){ evidence_text(ev, syscall_phrase(ev, call).text) });
	if (ev->arena.failed)
		return NULL;
	struct syscall_total *total = &all->items[place];
	total->count++;
	total->errors += call->error != 0;
	total->total_ns = add_capped(total->total_ns, duration_of(call));
	total->max_ns = MAX(total->max_ns, duration_of(call));
	return total;
}

static struct episode call_episode(struct evidence *ev, const struct time_span *call)
{
	struct episode episode = episode_of(call);

	episode.name = evidence_text(ev, syscall_phrase(ev, call).text);
	episode.error = errno_name(call->error);
	return episode;
}

static void summarise_calls(struct evidence *ev, const struct time_spans *spans)
{
	SCOPED(syscall_totals) totals = { 0 };
	struct ranking slowest = RANKING(SLOWEST_MAX), costliest = RANKING(SYSCALLS_MAX);

	for (size_t i = 0; i < spans->len; i++) {
		const struct time_span *s = &spans->items[i];
		const struct syscall_total *total =
			s->kind == SPAN_CALL ? count_call(ev, &totals, s) : NULL;
		if (total && ranking_admits(&slowest, duration_of(s)) &&
		    !waits_for_work(total->name))
			ranking_offer(&slowest, i, duration_of(s));
	}
	for (size_t i = 0; i < totals.len; i++)
		ranking_offer(&costliest, i, totals.items[i].total_ns);
	VEC_EACH(ranked, &costliest)
		LIST_PUSH(&ev->arena, &ev->trace.syscalls, totals.items[ranked->place]);
	ev->trace.slowest_calls.is_known = totals.len > 0;
	VEC_EACH(ranked, &slowest)
		LIST_PUSH(&ev->arena, &ev->trace.slowest_calls,
			  call_episode(ev, &spans->items[ranked->place]));
}

/* Probes. */

/* Bucket N holds the calls that took under 2^N microseconds, and are in no earlier bucket. */
static void count_probe_call(struct probe_info *probe, struct arena *arena, uint64_t ns)
{
	size_t bucket = 0;

	while (ns / 1000 >> bucket > 0)
		bucket++;
	for (size_t i = probe->histogram.len; i <= bucket; i++)
		if (!LIST_PUSH(arena, &probe->histogram,
			       (struct histogram_bucket){ .under_us = UINT64_C(1) << i }))
			return;
	probe->histogram.items[bucket].count++;
	increase(&probe->timed, 1);
	increase(&probe->total_ns, ns);
	probe->max_ns = number_of(MAX(probe->max_ns.value, ns));
}

static void summarise_probes(struct evidence *ev, const struct time_spans *spans)
{
	VEC_EACH(s, spans)
		if (s->kind == SPAN_PROBE && probe_of(ev, s))
			count_probe_call(probe_of(ev, s), &ev->arena, duration_of(s));
}

/* The threads' states. From here on, the spans are in the order of by_thread. */

/* States come before all other spans. Within both, each thread's spans are in order of time. */
static int by_thread(const void *a, const void *b)
{
	const struct time_span *x = a, *y = b;

	if (span_is_state(x) != span_is_state(y))
		return span_is_state(x) ? -1 : 1;
	return x->tid != y->tid ? compare_u64(x->tid, y->tid)
				: compare_u64(x->start_ns, y->start_ns);
}

static struct number *time_in_state(struct time_split *time, enum span_kind state)
{
	return state == SPAN_RUNNING	? &time->on_cpu_ns
	       : state == SPAN_RUNNABLE ? &time->runnable_ns
					: &time->asleep_ns;
}

static void summarise_threads(struct evidence *ev, const struct time_spans *spans)
{
	LIST(struct traced_thread) threads = { 0 };
	struct traced_thread *thread = NULL;
	struct ranking busiest = RANKING(THREADS_MAX);

	VEC_EACH(s, spans) {
		if (!span_is_state(s))
			break;
		if (!thread || thread->tid != s->tid)
			thread = LIST_PUSH(&ev->arena, &threads, (struct traced_thread){ s->tid });
		if (thread)
			increase(time_in_state(&thread->time, s->kind), duration_of(s));
	}
	for (size_t i = 0; i < threads.len; i++)
		ranking_offer(&busiest, i, threads.items[i].time.on_cpu_ns.value);
	VEC_EACH(ranked, &busiest)
		LIST_PUSH(&ev->arena, &ev->trace.threads, threads.items[ranked->place]);
}

/* Returns how many spans there are of that kind. */
static size_t rank_longest(struct ranking *longest, const struct time_spans *spans,
			   enum span_kind kind)
{
	size_t count = 0;

	for (size_t i = 0; i < spans->len; i++)
		if (spans->items[i].kind == kind) {
			ranking_offer(longest, i, duration_of(&spans->items[i]));
			count++;
		}
	return count;
}

static void summarise_cpu_waits(struct evidence *ev, const struct time_spans *spans)
{
	struct ranking longest = RANKING(SLOWEST_MAX);

	rank_longest(&longest, spans, SPAN_RUNNABLE);
	ev->trace.longest_waits.is_known = spans->len > 0 && span_is_state(&spans->items[0]);
	VEC_EACH(ranked, &longest) {
		const struct time_span *s = &spans->items[ranked->place];
		struct episode wait = episode_of(s);
		wait.woken_by = number_if(s->value != 0, s->value);
		LIST_PUSH(&ev->arena, &ev->trace.longest_waits, wait);
	}
}

/* Marked operations. */

/* The index of the first state of a thread that can overlap the time from `start_ns` on. */
static size_t first_state_from(const struct time_spans *spans, uint32_t tid, uint64_t start_ns)
{
	const struct time_span key = { .kind = SPAN_RUNNING, .tid = tid, .start_ns = start_ns };
	size_t low = 0;

	for (size_t high = spans->len; low < high;) {
		const size_t middle = low + (high - low) / 2;
		if (by_thread(&spans->items[middle], &key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 && spans->items[low - 1].tid == tid ? low - 1 : low;
}

/* How the operation's thread spent the time of the operation. */
static struct time_split split_time(const struct time_span *operation,
				    const struct time_spans *spans)
{
	struct time_split time = { number_of(0), number_of(0), number_of(0) };

	for (size_t i = first_state_from(spans, operation->tid, operation->start_ns);
	     i < spans->len; i++) {
		const struct time_span *s = &spans->items[i];
		if (!span_is_state(s) || s->tid != operation->tid ||
		    s->start_ns >= operation->end_ns)
			break;
		increase(time_in_state(&time, s->kind),
			 subtract_capped(MIN(s->end_ns, operation->end_ns),
					 MAX(s->start_ns, operation->start_ns)));
	}
	/* A thread that never left its CPU has no spans, so running is what remains. */
	time.on_cpu_ns = number_of(subtract_capped(duration_of(operation),
						   time.runnable_ns.value + time.asleep_ns.value));
	return time;
}

static void summarise_operations(struct evidence *ev, const struct time_spans *spans)
{
	struct trace *trace = &ev->trace;
	const bool has_states = trace->kinds.len > 0 && trace->kinds.items[0] == TRACE_SCHED;
	struct ranking longest = RANKING(OPERATIONS_MAX);
	const size_t count = rank_longest(&longest, spans, SPAN_OPERATION);

	trace->operation_count = number_if(count > 0, count);
	VEC_EACH(ranked, &longest) {
		const struct time_span *s = &spans->items[ranked->place];
		struct episode operation = episode_of(s);
		operation.id = arena_printf(&ev->arena, "%lu", s->value);
		if (has_states)
			operation.time = split_time(s, spans);
		LIST_PUSH(&ev->arena, &trace->operations, operation);
	}
}

/* Keeps what the capture recorded. Any summary that came with the bundle is not believed. */
static void drop_summary(struct trace *trace)
{
	*trace = (struct trace){ .kinds = trace->kinds,
				 .start_monotonic_ns = trace->start_monotonic_ns,
				 .duration_ns = trace->duration_ns,
				 .events = trace->events,
				 .lost = trace->lost,
				 .cpu_ms = trace->cpu_ms,
				 .probes = trace->probes,
				 .unknown = trace->unknown };
	VEC_EACH(probe, &trace->probes)
		*probe = (struct probe_info){ .symbol = probe->symbol,
					      .count = probe->count,
					      .threads = probe->threads,
					      .unknown = probe->unknown };
}

void trace_summarise(struct evidence *ev, struct time_spans *spans)
{
	drop_summary(&ev->trace);
	if (!evidence_has_trace(ev))
		return;
	VEC_SORT(spans, by_thread);
	summarise_calls(ev, spans);
	summarise_probes(ev, spans);
	summarise_threads(ev, spans);
	summarise_cpu_waits(ev, spans);
	summarise_operations(ev, spans);
}
