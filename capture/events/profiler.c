#include "capture/events/profiler.h"

#include "base/data/units.h"
#include "capture/events/sampled_registers.h"

/* Enough for nearly all native stacks. */
#define STACK_BYTES (16 * KIB)
#define ALL_STACKS (128 * MIB)
enum { SAMPLES_MAX = 1 << 17 };

static const uint64_t counter_configs[HARDWARE_COUNTERS] = { PERF_COUNT_HW_CPU_CYCLES,
							     PERF_COUNT_HW_INSTRUCTIONS,
							     PERF_COUNT_HW_CACHE_MISSES,
							     PERF_COUNT_HW_BRANCH_MISSES };

void profiler_release(struct profiler *p)
{
	perf_group_release(&p->events);
	ARRAY_EACH(group, p->counters)
		perf_group_release(group);
	VEC_EACH(stack, &p->stacks)
		free(pointer_of((uintptr_t)stack->data));
	VEC_RELEASE(&p->stacks);
	VEC_RELEASE(&p->threads);
}

/* Most virtual machines have no hardware counters, so their absence is no gap. */
static void open_counters(struct profiler *p, const struct ids *tids)
{
	struct err e;

	for (size_t i = 0; i < HARDWARE_COUNTERS; i++)
		VEC_EACH(tid, tids) {
			struct perf_event_attr attr = { .type = PERF_TYPE_HARDWARE,
							.config = counter_configs[i],
							.exclude_kernel = !p->sees_kernel };
			perf_inherit_threads(&attr);
			if (!perf_open(&p->counters[i], attr, *tid, -1, &e) && e.code != ESRCH) {
				perf_group_release(&p->counters[i]);
				break;
			}
		}
}

bool profiler_open(struct profiler *p, const struct process *target, const struct ids *tids,
		   uint64_t rate_hz, bool wakes, struct err *e)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.sample_period = SECOND / rate_hz,
					.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_REGS_USER |
						       PERF_SAMPLE_STACK_USER,
					.wakeup_events = wakes,
					.sample_regs_user = sampled_register_mask(),
					.sample_stack_user = STACK_BYTES };

	p->arch = arch_native();
	p->rate_hz = rate_hz;
	p->events.pid = target->pid;
	if (target->word != p->arch->word)
		return err_set(e, ENOTSUP, "it is a 32-bit process");
	bool is_open = perf_follow(&p->events, attr, NULL, tids->items, tids->len, e);
	p->sees_kernel = is_open || e->code == E2BIG;
	if (!is_open && e->code == EACCES) {
		attr.exclude_kernel = true;
		is_open = perf_follow(&p->events, attr, NULL, tids->items, tids->len, e);
	}
	if (is_open)
		open_counters(p, tids);
	return is_open;
}

void profiler_enable(struct profiler *p, bool is_enabled)
{
	perf_enable(&p->events, is_enabled);
	ARRAY_EACH(group, p->counters)
		perf_enable(group, is_enabled);
}

static void add_sample(void *context, struct perf_record record)
{
	struct profiler *p = context;
	struct cursor c = cursor_at(record.body, 4);
	struct core_thread thread = { .tid = (pid_t)cursor_le32(&c) };

	if (record.type != PERF_RECORD_SAMPLE || cursor_le(&c, 8) != PERF_SAMPLE_REGS_ABI_64)
		return;
	sampled_registers_read(&c, &thread.registers);
	const struct span room = cursor_take(&c, cursor_le(&c, 8));
	const struct span stack = span_slice(room, 0, room.len > 0 ? cursor_le(&c, 8) : 0);
	SCOPED(buf) copy = { 0 };
	if (p->threads.len < SAMPLES_MAX && p->stack_bytes + stack.len <= ALL_STACKS &&
	    !c.overrun) {
		buf_add(&copy, stack);
		if (VEC_PUSH(&p->threads, ERR_IGNORED, thread) &&
		    VEC_PUSH(&p->stacks, ERR_IGNORED, buf_span(&copy))) {
			p->stack_bytes += TAKE(copy).capacity;
			return;
		}
	}
	p->threads.len = p->stacks.len;
	p->dropped++;
}

void profiler_drain(struct profiler *p)
{
	perf_drain(&p->events, add_sample, p);
}

void profiler_describe(const struct profiler *p, struct profile *profile)
{
	struct hardware_counters *out = &profile->counters;
	/* In the order of counter_configs. */
	struct number *const counts[HARDWARE_COUNTERS] = { &out->cycles, &out->instructions,
							   &out->cache_misses,
							   &out->branch_misses };

	profile->rate_hz = number_of(p->rate_hz);
	profile->samples = number_of(p->threads.len);
	profile->lost = number_of(perf_lost(&p->events) + p->dropped);
	profile->kernel_time = flag_of(p->sees_kernel);
	for (size_t i = 0; i < HARDWARE_COUNTERS; i++)
		*counts[i] = number_if(p->counters[i].fds.len > 0, perf_count(&p->counters[i]));
}
