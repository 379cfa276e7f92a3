#include "analysis/time/trace.h"

#include "bundle/elf/arch.h"

enum { SLOWEST_MAX = 10, OPERATIONS_MAX = 1000, SYSCALLS_MAX = 100 };

static const char *const state_keys[] = {
	[SPAN_RUNNING] = "on_cpu_ns", [SPAN_RUNNABLE] = "runnable_ns", [SPAN_ASLEEP] = "asleep_ns"
};

struct path trace_span_name(const json_t *evidence, const struct time_span *s)
{
	if (s->kind == SPAN_CALL)
		return path_format(
			"%s",
			arch_syscall_name(arch_named(json_text(evidence, "host/arch")), s->value)
				.text);
	if (s->kind == SPAN_PROBE)
		return path_format(
			"%s",
			json_text_or(json_array_get(json_at(evidence, "trace/probes"), s->value),
				     "symbol", "probe"));
	return s->kind < SPAN_CALL ? path_format("%s", span_kind_name(s->kind))
				   : path_format("%s %lu", span_kind_name(s->kind), s->value);
}

/* A call that waits for work to come is not slow, however long it takes. */
static bool is_waiting(const char *call)
{
	return strstr(
		" accept accept4 clock_nanosleep epoll_pwait epoll_pwait2 epoll_wait futex "
		"io_getevents io_uring_enter msgrcv nanosleep pause poll ppoll pselect6 read readv"
		" recvfrom recvmmsg recvmsg restart_syscall rt_sigsuspend rt_sigtimedwait select "
		"semop semtimedop wait4 waitid ",
		path_format(" %s ", call).text);
}

static json_t *describe(const struct time_span *s)
{
	json_t *entry = json_object();

	json_put_count(entry, "tid", s->tid);
	json_put_count(entry, "start_monotonic_ns", s->start_ns);
	json_put_count(entry, "duration_ns", s->end_ns - s->start_ns);
	return entry;
}

static bool would_place(const json_t *list, size_t limit, const struct time_span *s)
{
	return json_array_size(list) < limit ||
	       s->end_ns - s->start_ns >
		       json_count_or(json_array_get(list, limit - 1), "duration_ns", 0);
}

static void add_latency(json_t *totals, const struct time_span *s)
{
	json_add_count(totals, "total_ns", s->end_ns - s->start_ns);
	json_put_count(totals, "max_ns",
		       MAX(json_count_or(totals, "max_ns", 0), s->end_ns - s->start_ns));
}

static void add_call(const json_t *evidence, json_t *by_number, const struct time_span *s)
{
	json_t *totals = json_child(by_number, path_format("%lu", s->value).text);
	json_t *slowest = json_list(json_at(evidence, "trace"), "slowest_calls");

	if (!json_at(totals, "name"))
		json_put_text(totals, "name", trace_span_name(evidence, s).text);
	json_add_count(totals, "count", 1);
	json_add_count(totals, "errors", s->error != 0);
	add_latency(totals, s);
	if (!would_place(slowest, SLOWEST_MAX, s) || is_waiting(json_text_or(totals, "name", "")))
		return;
	json_auto_t *entry = describe(s);
	json_put_from(entry, "name", totals);
	json_put_text(entry, "error",
		      s->error != 0 && s->error < INT32_MAX ? strerrorname_np((int)s->error)
							    : NULL);
	json_keep_greatest(slowest, entry, "duration_ns", SLOWEST_MAX);
}

/* Bucket N is of the calls that took under 2^N microseconds, and are in no earlier one. */
static void add_probe(json_t *probe, const struct time_span *s)
{
	json_t *histogram = json_list(probe, "histogram");
	size_t bucket = 0;

	while (histogram && (s->end_ns - s->start_ns) / 1000 >> bucket > 0)
		bucket++;
	for (size_t i = json_array_size(histogram); histogram && i <= bucket; i++)
		json_array_append_new(histogram, json_pack("{s:I,s:i}", "under_us",
							   (json_int_t)1 << i, "count", 0));
	json_add_count(json_array_get(histogram, bucket), "count", 1);
	json_add_count(probe, "timed", 1);
	add_latency(probe, s);
}

static void add_state(json_t *trace, json_t *by_tid, const struct time_span *s)
{
	json_t *thread = json_child(by_tid, path_format("%u", s->tid).text);
	json_t *waits = json_list(trace, "longest_waits");

	json_put_count(thread, "tid", s->tid);
	json_add_count(thread, state_keys[s->kind], s->end_ns - s->start_ns);
	if (s->kind != SPAN_RUNNABLE || !would_place(waits, SLOWEST_MAX, s))
		return;
	json_auto_t *entry = describe(s);
	json_put(entry, "woken_by", s->value != 0 ? json_count(s->value) : NULL);
	json_keep_greatest(waits, entry, "duration_ns", SLOWEST_MAX);
}

/* States come first, and of those each thread's in order. */
static int by_thread(const void *a, const void *b)
{
	const struct time_span *x = a, *y = b;

	if ((x->kind < SPAN_CALL) != (y->kind < SPAN_CALL))
		return x->kind < SPAN_CALL ? -1 : 1;
	return x->tid != y->tid ? compare_u64(x->tid, y->tid)
				: compare_u64(x->start_ns, y->start_ns);
}

static void split_operation(json_t *operation, const struct time_spans *all)
{
	const uint64_t start = json_count_or(operation, "start_monotonic_ns", 0),
		       end = start + json_count_or(operation, "duration_ns", 0);
	const struct time_span key = { .tid = (uint32_t)json_count_or(operation, "tid", 0),
				       .start_ns = start };
	uint64_t sums[SPAN_CALL] = { 0 };
	size_t low = 0;

	for (size_t high = all->len; low < high;) {
		const size_t middle = low + (high - low) / 2;
		if (by_thread(&all->items[middle], &key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t i = subtract_capped(low, 1);
	     i < all->len && all->items[i].kind < SPAN_CALL &&
	     (i < low || (all->items[i].tid == key.tid && all->items[i].start_ns < end));
	     i++)
		sums[all->items[i].kind] +=
			all->items[i].tid == key.tid
				? subtract_capped(MIN(all->items[i].end_ns, end),
						  MAX(all->items[i].start_ns, start))
				: 0;
	/* A thread that has marked, and has no span, never left its CPU. */
	sums[SPAN_RUNNING] = subtract_capped(end - start, sums[SPAN_RUNNABLE] + sums[SPAN_ASLEEP]);
	for (enum span_kind kind = 0; kind < SPAN_CALL; kind++)
		json_put_count(operation, state_keys[kind], sums[kind]);
}

static void add_operation(json_t *trace, const struct time_span *s)
{
	json_t *operations = json_list(trace, "operations");

	json_add_count(trace, "operation_count", 1);
	if (!would_place(operations, OPERATIONS_MAX, s))
		return;
	json_auto_t *entry = describe(s);
	json_put(entry, "id", json_sprintf("%lu", s->value));
	json_keep_greatest(operations, entry, "duration_ns", OPERATIONS_MAX);
}

static void list_greatest(json_t *trace, const char *list, json_t *from, const char *key,
			  size_t limit)
{
	const char *name = NULL;
	json_t *entry = NULL;

	json_object_foreach(from, name, entry)
		json_keep_greatest(json_list(trace, list), entry, key, limit);
}

void trace_summarise(json_t *evidence, struct time_spans *spans)
{
	json_t *trace = json_at(evidence, "trace");
	json_auto_t *calls = json_object();
	json_auto_t *threads = json_object();

	VEC_SORT(spans, by_thread);
	VEC_EACH(s, spans) {
		if (s->kind < SPAN_CALL)
			add_state(trace, threads, s);
		else if (s->kind == SPAN_CALL)
			add_call(evidence, calls, s);
		else if (s->kind == SPAN_PROBE)
			add_probe(json_array_get(json_at(trace, "probes"), s->value), s);
		else if (s->kind == SPAN_OPERATION)
			add_operation(trace, s);
	}
	list_greatest(trace, "syscalls", calls, "total_ns", SYSCALLS_MAX);
	list_greatest(trace, "threads", threads, "on_cpu_ns", OPERATIONS_MAX);
	JSON_EACH(operation,
		  span_is(span_of(json_string_value(json_array_get(json_at(trace, "kinds"), 0))),
			  "sched")
			  ? json_at(trace, "operations")
			  : NULL)
		split_operation(operation, spans);
}
