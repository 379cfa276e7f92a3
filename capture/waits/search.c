#include "capture/waits/search.h"

#include <stdarg.h>
#include <stdio.h>

#include "bundle/elf/arch.h"
#include "bundle/evidence/schema.h"
#include "capture/cgroup.h"
#include "capture/workload/workload.h"

enum { EDGES_MAX = 4096, RELATED_MAX = 64 };

void wait_search_release(struct wait_search *s)
{
	openers_release(&s->openers);
	family_release(&s->family);
}

struct wait_edge edge_of_sleeper(const struct sleeper *sleeper, enum wait_kind kind)
{
	return (struct wait_edge){
		kind,
		{ number_of((uint64_t)sleeper->process->pid), number_of((uint64_t)sleeper->tid) },
		.has_timeout = sleeper->call.has_timeout,
	};
}

static struct span read_file(uint64_t pid, const char *name, struct buf *into)
{
	buf_truncate(into, 0);
	ignore_result(io_read_file(AT_FDCWD, path_format("/proc/%lu/%s", pid, name).text, 64 * KIB,
				   into, ERR_IGNORED));
	return buf_span(into);
}

static struct related_process describe(uint64_t pid, struct arena *arena)
{
	SCOPED(buf) text = { 0 };
	const struct span stat = read_file(pid, "stat", &text);
	struct related_process related = {
		pid,
		number_if(stat.len > 0, stat_number(stat, STAT_START_TICKS)),
		number_if(stat.len > 0, stat_number(stat, STAT_THREADS)),
		.name = arena_text(arena, stat_name(stat)),
		.state = shape_value_named(&thread_state_shape, stat_word(stat, STAT_STATE)),
	};
	struct process_info workload = { 0 };
	uint64_t number = 0;

	workload_describe(&workload, cgroup_main_path(read_file(pid, "cgroup", &text)), arena);
	related.unit = workload.unit;
	struct span call = read_file(pid, "syscall", &text);
	if (span_to_u64(span_word(&call), 10, &number))
		related.syscall =
			arena_text(arena, span_of(arch_syscall_name(arch_native(), number).text));
	return related;
}

static void relate(struct wait_search *s, struct number pid)
{
	struct evidence *ev = s->evidence;

	if (!pid.is_known || pid.value == (uint64_t)s->target->pid)
		return;
	VEC_EACH(related, &ev->related)
		if (related->pid == pid.value)
			return;
	if (ev->related.len < RELATED_MAX)
		LIST_PUSH(&ev->arena, &ev->related, describe(pid.value, &ev->arena));
	else
		s->has_too_many = true;
}

void wait_search_add(struct wait_search *s, struct wait_edge edge)
{
	struct evidence *ev = s->evidence;

	if (ev->waits.len == EDGES_MAX) {
		s->has_too_many = true;
		return;
	}
	relate(s, edge.waiter.pid);
	relate(s, edge.holder.pid);
	LIST_PUSH(&ev->arena, &ev->waits, edge);
}

void wait_search_skip(struct wait_search *s, const char *what, ...)
{
	struct evidence *ev = s->evidence;
	char text[512];
	va_list args;

	va_start(args, what);
	vsnprintf(text, sizeof text, what, args);
	va_end(args);
	LIST_PUSH(&ev->arena, &ev->waits_not_checked, evidence_text(ev, text));
}
