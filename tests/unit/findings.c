/* Each finding is tested at its threshold, beside a twin that just lacks it. */
#include "analysis/findings/findings.h"

#include <signal.h>

#include "analysis/time/trace.h"
#include "analysis/waits/edges.h"
#include "bundle/evidence/schema.h"
#include "tests/unit/unit.h"

static void *allocated(void *item)
{
	if (!item)
		fail_at(__FILE__, __LINE__, "out of memory");
	return item;
}

#define PUSH(list, ...) allocated(LIST_PUSH(&ev.arena, &ev.list, __VA_ARGS__))

/* The ids of all findings must be `ids`, in order and with spaces between. */
#define assert_finds(ids) assert_string_equal(derive_ids(&ev), ids)
#define assert_first_says(text) assert_string_equal(ev.findings.items[0].summary, text)

static const char *derive_ids(struct evidence *ev)
{
	SCOPED(buf) ids = { 0 };

	ev->waits.len = 0;
	waits_complete(ev);
	findings_derive(ev);
	VEC_EACH(finding, &ev->findings)
		buf_printf(&ids, "%s%s", ids.len > 0 ? " " : "",
			   NAME_OR(finding_id, finding->id, "?"));
	return arena_string(&ev->arena, buf_span(&ids));
}

static struct frame *add_frame(struct evidence *ev, const char *module, const char *function)
{
	return LIST_PUSH(
		&ev->arena, &ev->threads.items[0].frames,
		(struct frame){ .pc = address_of(0x1000), .module = module, .function = function });
}

/* Process 7 has died of the signal, and its one thread has no frames yet. */
static struct evidence crash(unsigned number, const char *name, enum address_kind kind)
{
	struct evidence ev = {
		.process.core_pid = number_of(7),
		.signal.fatal = { number_of(number), name, kind, address_of(8) },
		.signal.code = { true, 1 },
	};

	PUSH(threads, (struct thread){ .tid = 7 });
	return ev;
}

static void a_fault_is_named_by_where_it_went(void **state)
{
	SCOPED(evidence) ev = crash(SIGSEGV, "SIGSEGV", ADDRESS_NULL);

	(void)state;
	add_frame(&ev, "/lib/libc.so.6", "strlen");
	struct frame *own = add_frame(&ev, "/bin/shop", "total");
	assert_finds("null-dereference");
	assert_first_says("total used a null pointer (address 0x8)");
	ev.signal.fatal.address_kind = ADDRESS_UNMAPPED;
	assert_finds("bad-access");
	ev.signal.fatal.address_kind = ADDRESS_STACK_GUARD;
	assert_finds("stack-overflow");
	assert_first_says("the stack ran out in total");
	own->recursion = (struct recursion){ number_of(1), number_of(900) };
	assert_finds("stack-overflow");
	assert_first_says("the stack ran out, with total recursing at least 900 times");
	ev.signal.fatal.address_is_pc = true;
	assert_finds("bad-jump");
	ev.signal.fatal.number = number_of(SIGFPE);
	assert_finds("division-by-zero");
}

static void a_return_to_no_code_is_a_bad_jump(void **state)
{
	SCOPED(evidence) ev = crash(SIGSEGV, "SIGSEGV", ADDRESS_UNKNOWN);

	(void)state;
	add_frame(&ev, "/bin/shop", "copy");
	struct frame *caller = add_frame(&ev, NULL, NULL);
	assert_finds("bad-access");
	caller->outside_code = true;
	assert_finds("bad-jump");
	assert_first_says("it returned to an address, where there is no code, from copy");
}

static void an_abort_is_told_from_an_exception_and_a_panic(void **state)
{
	SCOPED(evidence) ev = crash(SIGABRT, "SIGABRT", ADDRESS_UNKNOWN);

	(void)state;
	struct frame *top = add_frame(&ev, "/lib/libc.so.6", "abort");
	add_frame(&ev, "/bin/shop", "pay");
	ev.signal.abort_message = "no card";
	assert_finds("abort");
	assert_first_says("it aborted itself in pay: no card");
	top->function = "__cxa_throw";
	assert_finds("uncaught-exception");
	top->function = "runtime.panicmem";
	assert_finds("null-dereference");
	ev.signal.code.is_known = false;
	assert_finds("");
}

static void a_signal_is_blamed_on_its_sender_unless_a_handler_raised_it(void **state)
{
	SCOPED(evidence) ev = crash(SIGSEGV, "SIGSEGV", ADDRESS_NULL);

	(void)state;
	ev.signal.sender_pid = number_of(8);
	assert_finds("killed-by-signal");
	ev.signal.sender_pid = number_of(7);
	assert_finds("killed-by-signal");
	assert_first_says("SIGSEGV was sent to it by itself");
	ev.signal.original = ev.signal.fatal;
	assert_finds("null-dereference");
}

static struct thread waiter(uint64_t tid, uint64_t holder)
{
	return (struct thread){ .tid = tid,
				.waits_for = { WAIT_MUTEX, address_of(0x10), number_of(holder) } };
}

static void only_a_cycle_of_waits_is_a_deadlock_and_it_is_reported_once(void **state)
{
	SCOPED(evidence) ev = { 0 };

	(void)state;
	PUSH(threads, waiter(1, 2));
	PUSH(threads, waiter(2, 3));
	struct thread *last = PUSH(threads, waiter(3, 99));
	assert_finds("");
	*last = waiter(3, 2);
	assert_finds("deadlock");
	assert_int_equal(ev.findings.items[0].figures.cycle.len, 2);
	for (uint64_t tid = 10; tid < 30; tid++)
		PUSH(threads, waiter(tid, tid));
	derive_ids(&ev);
	assert_int_equal(ev.findings.len, 8);
}

static void a_process_is_stopped_only_if_all_its_threads_are(void **state)
{
	SCOPED(evidence) ev = { 0 };

	(void)state;
	assert_finds("");
	PUSH(threads, (struct thread){ .tid = 1, .state = THREAD_STOPPED });
	assert_finds("stopped");
	PUSH(threads, (struct thread){ .tid = 2, .state = THREAD_TRACED });
	assert_finds("");
	ev.process.tracer_pid = number_of(9);
	assert_finds("stopped");
	ev.signal.fatal.name = "SIGQUIT";
	assert_finds("");
}

static void a_thread_is_cpu_bound_from_85_percent_of_50_ms(void **state)
{
	SCOPED(evidence) ev = { .interval.duration_ns = number_of(SECOND) };
	struct thread_time *time = PUSH(interval.threads, (struct thread_time){ .tid = 1 });

	(void)state;
	time->grown.on_cpu_ns = number_of(840 * MILLISECOND);
	assert_finds("");
	time->grown.on_cpu_ns = number_of(850 * MILLISECOND);
	assert_finds("cpu-bound");
	ev.interval.duration_ns = number_of(50 * MILLISECOND);
	assert_finds("cpu-bound");
	ev.interval.duration_ns.value--;
	assert_finds("");
}

static void waiting_for_a_cpu_is_starvation_unless_a_quota_explains_it(void **state)
{
	SCOPED(evidence) ev = { .interval.duration_ns = number_of(SECOND) };
	struct thread_time *time = PUSH(interval.threads, (struct thread_time){ .tid = 1 });
	struct cpu_stat *stat = &ev.interval.limiting_cpu;

	(void)state;
	time->grown.runnable_ns = number_of(290 * MILLISECOND);
	assert_finds("");
	time->grown.runnable_ns = number_of(300 * MILLISECOND);
	assert_finds("cpu-starved");
	*stat = (struct cpu_stat){ .nr_periods = number_of(100),
				   .nr_throttled = number_of(10),
				   .throttled_usec = number_of(100000) };
	assert_finds("cpu-throttled");
	stat->nr_throttled = number_of(9);
	assert_finds("cpu-starved");
	stat->nr_throttled = number_of(10);
	stat->throttled_time = number_of(90 * MILLISECOND);
	assert_finds("cpu-starved");
}

/* The findings of a trace that has this one span. */
static const char *ids_of_span(struct evidence *ev, enum span_kind kind, uint64_t value,
			       uint64_t ns)
{
	struct time_span span = { .kind = kind, .tid = 1, .end_ns = ns, .value = value };

	trace_summarise(ev, &(struct time_spans){ &span, 1, 1 });
	return derive_ids(ev);
}

static void a_trace_shows_calls_from_100_ms_and_cpu_waits_from_50_ms(void **state)
{
	enum { X86_64_POLL = 7, X86_64_FSYNC = 74 };
	SCOPED(evidence) ev = { .host.arch = "x86_64", .trace.duration_ns = number_of(SECOND) };

	(void)state;
	assert_string_equal(ids_of_span(&ev, SPAN_CALL, X86_64_FSYNC, 100 * MILLISECOND),
			    "slow-call");
	assert_string_equal(ids_of_span(&ev, SPAN_CALL, X86_64_FSYNC, 100 * MILLISECOND - 1), "");
	assert_string_equal(ids_of_span(&ev, SPAN_CALL, X86_64_POLL, SECOND), "");
	assert_string_equal(ids_of_span(&ev, SPAN_RUNNABLE, 0, 50 * MILLISECOND), "cpu-wait");
	assert_string_equal(ids_of_span(&ev, SPAN_RUNNABLE, 0, 50 * MILLISECOND - 1), "");
	assert_string_equal(ids_of_span(&ev, SPAN_ASLEEP, 0, SECOND), "");
}

static void an_oom_kill_counts_only_if_it_was_seen_to_happen(void **state)
{
	SCOPED(evidence) ev = { .cgroup.memory_events.oom_kill = number_of(5) };

	(void)state;
	assert_finds("");
	ev.interval.cgroup.memory_oom_control.oom_kill = number_of(1);
	assert_finds("oom-kill");
	ev.interval.cgroup.memory_events.oom_kill = number_of(0);
	assert_finds("");
	ev.capture.trigger.oom_kills = number_of(1);
	assert_finds("oom-kill");
}

static void a_limit_is_near_from_90_percent_and_never_if_unlimited(void **state)
{
	SCOPED(evidence) ev = { 0 };
	struct cgroup_limits *limits = &ev.cgroup.limits;
	const struct {
		struct number *used, *max;
		const char *id;
	} cases[] = {
		{ &limits->memory.used_bytes, &limits->memory.max_bytes, "near-memory-limit" },
		{ &limits->pids.used, &limits->pids.max, "pid-limit" },
		{ &ev.process.fd_count, &ev.process.limits.of[LIMIT_OPEN_FILES].soft,
		  "fd-exhaustion" },
	};

	(void)state;
	ARRAY_EACH(c, cases) {
		*c->max = number_of(100);
		*c->used = number_of(89);
		assert_finds("");
		*c->used = number_of(90);
		assert_finds(c->id);
		*c->used = *c->max = number_of(UNLIMITED);
		assert_finds("");
	}
}

static void sockets_are_counted_together_among_the_descriptors(void **state)
{
	SCOPED(evidence) ev = { .process.fd_count = number_of(3) };

	(void)state;
	ev.process.limits.of[LIMIT_OPEN_FILES].soft = number_of(3);
	PUSH(process.fds, (struct descriptor){ 0, DESCRIPTOR_DEVICE, "/dev/null" });
	PUSH(process.fds, (struct descriptor){ 1, DESCRIPTOR_SOCKET, "socket:[1]" });
	PUSH(process.fds, (struct descriptor){ 2, DESCRIPTOR_SOCKET, "socket:[2]" });
	assert_finds("fd-exhaustion");
	assert_first_says("it has 3 of its 3 descriptors open; 2 of them are socket");
}

static void pressure_counts_from_10_percent_in_the_narrowest_scope(void **state)
{
	SCOPED(evidence) ev = { 0 };
	struct scope_pressure *host = &ev.pressure.in[SCOPE_SYSTEM];
	struct stall *grown = &ev.interval.pressure.in[SCOPE_CGROUP].of[RESOURCE_IO].some;

	(void)state;
	ev.interval.levels.blocked = number_of(2);
	host->of[RESOURCE_MEMORY].some.avg10 = real_of(9.9);
	assert_finds("");
	ev.interval.levels.blocked = number_of(1);
	host->of[RESOURCE_MEMORY].some.avg10 = host->of[RESOURCE_IO].some.avg10 = real_of(10);
	assert_finds(""); /* nothing shows that this process was held up */
	ev.interval.levels.blocked = number_of(2);
	assert_finds("memory-pressure io-pressure");
	ev.pressure.in[SCOPE_CGROUP].of[RESOURCE_IO].some.avg10 = real_of(0);
	assert_finds("memory-pressure io-pressure"); /* the root cgroup is the host */
	ev.cgroup.events.populated = number_of(1);
	assert_finds("memory-pressure");
	ev.interval.duration_ns = number_of(SECOND);
	grown->total_us = number_of(90000);
	assert_finds("");
	grown->total_us = number_of(100000);
	assert_finds("io-pressure");
}

/* The samples rise by `step` so many times, and then stay level. */
static void set_climb(struct evidence *ev, struct samples *samples, uint64_t step, uint64_t rises)
{
	ev->interval.duration_ns = number_of(SECOND);
	samples->len = 0;
	for (uint64_t n = 0; n <= 10; n++)
		allocated(LIST_PUSH(&ev->arena, samples, 100 + step * MIN(n, rises)));
}

static void a_climb_counts_unless_it_is_small_or_has_levelled_off(void **state)
{
	SCOPED(evidence) ev = { 0 };
	struct levels *levels = &ev.interval.levels;
	const struct climb {
		struct samples *samples;
		uint64_t step;
		const char *id;
	} climbs[] = { { &levels->memory_bytes, MIB, "memory-growth" },
		       { &levels->fds, 2, "fd-growth" },
		       { &levels->threads, 1, "thread-growth" } };

	(void)state;
	ARRAY_EACH(climb, climbs) {
		set_climb(&ev, climb->samples, climb->step, 10);
		assert_finds(climb->id);
		set_climb(&ev, climb->samples, climb->step, 7);
		assert_finds("");
		set_climb(&ev, climb->samples, climb->step / 16, 10);
		assert_finds("");
	}
}

static void more_goroutines_count_only_if_many_like_ones_do_not_move(void **state)
{
	SCOPED(evidence) ev = { .interval = { .duration_ns = number_of(SECOND),
					      .earlier_tasks = number_of(100) } };

	(void)state;
	for (uint64_t id = 1; id <= 120; id++)
		PUSH(tasks, (struct task){ id, 1, "sleep", .moved = { id <= 100, false } });
	assert_finds("task-growth");
	ev.tasks.items[0].moved = flag_of(true);
	assert_finds("");
}

static void a_collector_is_to_blame_from_30_percent(void **state)
{
	SCOPED(evidence) ev = { .interval = { .duration_ns = number_of(SECOND),
					      .gc_ns = number_of(290 * MILLISECOND) } };

	(void)state;
	assert_finds("");
	ev.interval.gc_ns = number_of(300 * MILLISECOND);
	assert_finds("gc-bound");
}

static void a_thread_is_blocked_in_the_kernel_only_if_it_never_ran(void **state)
{
	SCOPED(evidence) ev = { .interval.duration_ns = number_of(SECOND) };

	(void)state;
	PUSH(threads, (struct thread){ .tid = 7, .state = THREAD_BLOCKED });
	struct thread_time *time =
		PUSH(interval.threads,
		     (struct thread_time){ .tid = 7, .grown.voluntary_switches = number_of(1) });
	assert_finds("");
	time->grown.voluntary_switches = number_of(0);
	assert_finds("blocked-in-kernel");
}

struct ramp {
	size_t samples, rising; /* memory rises in the first samples, and then stays level */
	uint64_t step_ns;
	double step_percent;
};

static bool is_steady_growth(struct ramp ramp)
{
	SCOPED(evidence) ev = { .time.monotonic_ns = number_of(ramp.samples * ramp.step_ns) };

	for (size_t i = 0; i < ramp.samples; i++) {
		PUSH(history.monotonic_ns, i * ramp.step_ns);
		PUSH(history.series.of[METRIC_MEMORY_SHARE],
		     real_of((double)MIN(i, ramp.rising) * ramp.step_percent));
	}
	return strcmp(derive_ids(&ev), "steady-growth") == 0;
}

static void growth_must_be_long_large_unbroken_and_reach_the_limit_in_a_day(void **state)
{
	(void)state;
	assert_true(is_steady_growth((struct ramp){ 8, 8, SECOND, 1 }));
	assert_false(is_steady_growth((struct ramp){ 7, 7, SECOND, 1 }));
	assert_true(is_steady_growth((struct ramp){ 11, 11, SECOND, 0.51 }));
	assert_false(is_steady_growth((struct ramp){ 11, 11, SECOND, 0.49 }));
	assert_false(is_steady_growth((struct ramp){ 32, 24, SECOND, 1 }));
	assert_true(is_steady_growth((struct ramp){ 11, 11, 15 * MINUTE, 1 }));
	assert_false(is_steady_growth((struct ramp){ 11, 11, 17 * MINUTE, 1 }));
}

static void a_deleted_binary_is_a_finding_but_a_memfd_is_not(void **state)
{
	SCOPED(evidence) ev = { 0 };

	(void)state;
	PUSH(modules, (struct module_info){ .path = "/memfd:jit", .deleted = flag_of(true) });
	struct module_info *program = PUSH(modules, (struct module_info){ .path = "/bin/shop" });
	assert_finds("");
	program->deleted = flag_of(true);
	assert_finds("binary-replaced");
}

static void findings_that_came_with_a_bundle_are_not_believed(void **state)
{
	static const char forged[] = "{\"findings\": [{\"id\": \"deadlock\"}], \"trace\": "
				     "{\"slowest_calls\": [{\"duration_ns\": 9000000000}]}}";
	SCOPED(evidence) ev = { 0 };
	struct err e;

	(void)state;
	assert_works(evidence_parse(span_of(forged), &ev, &e));
	trace_summarise(&ev, &(struct time_spans){ 0 });
	assert_finds("");
}

int test_findings(void)
{
	const struct CMUnitTest findings[] = {
		cmocka_unit_test(a_fault_is_named_by_where_it_went),
		cmocka_unit_test(a_return_to_no_code_is_a_bad_jump),
		cmocka_unit_test(an_abort_is_told_from_an_exception_and_a_panic),
		cmocka_unit_test(a_signal_is_blamed_on_its_sender_unless_a_handler_raised_it),
		cmocka_unit_test(only_a_cycle_of_waits_is_a_deadlock_and_it_is_reported_once),
		cmocka_unit_test(a_process_is_stopped_only_if_all_its_threads_are),
		cmocka_unit_test(a_thread_is_cpu_bound_from_85_percent_of_50_ms),
		cmocka_unit_test(waiting_for_a_cpu_is_starvation_unless_a_quota_explains_it),
		cmocka_unit_test(a_trace_shows_calls_from_100_ms_and_cpu_waits_from_50_ms),
		cmocka_unit_test(an_oom_kill_counts_only_if_it_was_seen_to_happen),
		cmocka_unit_test(a_limit_is_near_from_90_percent_and_never_if_unlimited),
		cmocka_unit_test(sockets_are_counted_together_among_the_descriptors),
		cmocka_unit_test(pressure_counts_from_10_percent_in_the_narrowest_scope),
		cmocka_unit_test(a_climb_counts_unless_it_is_small_or_has_levelled_off),
		cmocka_unit_test(more_goroutines_count_only_if_many_like_ones_do_not_move),
		cmocka_unit_test(a_collector_is_to_blame_from_30_percent),
		cmocka_unit_test(a_thread_is_blocked_in_the_kernel_only_if_it_never_ran),
		cmocka_unit_test(growth_must_be_long_large_unbroken_and_reach_the_limit_in_a_day),
		cmocka_unit_test(a_deleted_binary_is_a_finding_but_a_memfd_is_not),
		cmocka_unit_test(findings_that_came_with_a_bundle_are_not_believed),
	};

	return cmocka_run_group_tests(findings, NULL, NULL);
}
