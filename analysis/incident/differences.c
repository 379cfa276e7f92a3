#include "analysis/incident/differences.h"

#include "analysis/stack/frame_text.h"
#include "analysis/stack/own_frames.h"
#include "analysis/time/shares.h"

enum { DOINGS_SHOWN = 3, DOINGS_MAX = 64, SIBLINGS_MIN = 3, TIMES_THE_USUAL = 3 };

/* The function that called the system call tells more than the call. A running one's place is
 * chance. */
static const char *doing_of(const struct frames *frames, const struct thread *thread,
			    struct arena *arena)
{
	const struct frame *own = frame_at(frames, frames_first_own(frames));
	const char *state = !thread			      ? NULL
			    : thread->state == THREAD_RUNNING ? "running"
			    : thread->state == THREAD_STOPPED ? "stopped"
							      : thread->syscall;
	SCOPED(buf) text = { 0 };

	if (own)
		frame_text(&text, own, FRAME_BRIEF);
	if (state)
		buf_printf(&text, "%s%s", own ? ", " : "", state);
	return arena_text(arena, buf_span(&text));
}

static void add_doing(struct texts *all, const char *doing, struct arena *arena)
{
	if (doing && all->len < DOINGS_MAX && !texts_have(all, doing))
		LIST_PUSH(arena, all, doing);
}

static struct texts doings_of(const struct evidence *ev, struct arena *arena)
{
	struct texts all = { 0 };

	VEC_EACH(task, &ev->tasks)
		if (frames_have_own(&task->frames))
			add_doing(&all, doing_of(&task->frames, NULL, arena), arena);
	VEC_EACH(thread, &ev->threads)
		if (ev->tasks.len == 0)
			add_doing(&all, doing_of(&thread->frames, thread, arena), arena);
	return all;
}

static bool are_siblings(const struct evidence *a, const struct evidence *b)
{
	return text_equal(a->process.exe, b->process.exe) &&
	       text_equal(a->host.hostname, b->host.hostname) &&
	       number_equal(a->process.parent_pid, b->process.parent_pid);
}

static bool belongs(const struct process_group *group, const struct evidence *ev,
		    const struct texts *doings)
{
	VEC_EACH(doing, doings)
		if (!texts_have(&group->doings, *doing))
			return false;
	return doings->len == group->doings.len && are_siblings(group->processes.items[0], ev);
}

struct process_groups processes_grouped(const struct members *members, struct arena *arena)
{
	struct process_groups groups = { 0 };

	VEC_EACH(ev, members) {
		const struct texts doings = doings_of(ev, arena);
		struct process_group *group = NULL;
		VEC_EACH(each, &groups)
			group = !group && belongs(each, ev, &doings) ? each : group;
		group = group ? group
			      : LIST_PUSH(arena, &groups,
					  (struct process_group){ .doings = doings });
		if (!group || !LIST_PUSH(arena, &group->processes, ev))
			return (struct process_groups){ 0 };
	}
	return groups;
}

void group_add_doings(struct buf *out, const struct process_group *group,
		      const struct process_group *others)
{
	size_t count = 0;

	VEC_EACH(doing, &group->doings)
		if ((!others || !texts_have(&others->doings, *doing)) && count++ < DOINGS_SHOWN)
			buf_printf(out, "%s%s", count > 1 ? "; " : "", *doing);
	if (count > DOINGS_SHOWN)
		buf_printf(out, "; and %zu more places", count - DOINGS_SHOWN);
}

struct siblings {
	LIST(const struct evidence *) all;
	const struct process_group *largest;
};

static struct siblings siblings_of(const struct process_groups *groups,
				   const struct process_group *group, struct arena *arena)
{
	struct siblings s = { .largest = group };

	VEC_EACH(other, groups) {
		if (!are_siblings(other->processes.items[0], group->processes.items[0]))
			continue;
		s.largest = other->processes.len > s.largest->processes.len ? other : s.largest;
		VEC_EACH(ev, &other->processes)
			LIST_PUSH(arena, &s.all, *ev);
	}
	return s;
}

static uint64_t resident_bytes(const struct evidence *ev)
{
	return ev->process.memory.resident_bytes.value;
}

static uint64_t descriptor_count(const struct evidence *ev)
{
	return ev->process.fd_count.value;
}

static uint64_t thread_count(const struct evidence *ev)
{
	return ev->process.thread_count.value;
}

static const struct measure {
	uint64_t (*of)(const struct evidence *);
	struct phrase (*phrase)(uint64_t);
	const char *what;
	uint64_t margin;
} measures[] = { { resident_bytes, size_phrase, "resident", 32 * MIB },
		 { descriptor_count, count_phrase, "descriptors", 32 },
		 { thread_count, count_phrase, "threads", 16 } };

static void add_excess(struct buf *out, const struct evidence *ev, const struct siblings *s,
		       const struct measure *m)
{
	const uint64_t value = m->of(ev);
	uint64_t usual = 0, count = 0;

	VEC_EACH(other, &s->all) {
		const uint64_t theirs = m->of(*other);
		if (theirs <= value / TIMES_THE_USUAL && value - theirs >= m->margin) {
			usual = MAX(usual, theirs);
			count++;
		}
	}
	if (2 * count > s->all.len)
		buf_printf(out, "%shas %s %s, where %lu others have at most %s",
			   out->len > 0 ? "; and " : "", m->phrase(value).text, m->what, count,
			   m->phrase(usual).text);
}

static void add_place(struct buf *out, const struct process_group *group,
		      const struct process_group *most)
{
	SCOPED(buf) own = { 0 };
	SCOPED(buf) theirs = { 0 };

	group_add_doings(&own, group, most);
	group_add_doings(&theirs, most, group);
	if (own.len > 0)
		buf_printf(out, "is in %s, where %zu others are %s%s", buf_text(&own),
			   most->processes.len, theirs.len > 0 ? "in " : "not", buf_text(&theirs));
	else
		buf_printf(out, "has no thread in %s, as %zu others have", buf_text(&theirs),
			   most->processes.len);
}

struct differences differences_among(const struct process_groups *groups, struct arena *arena)
{
	struct differences all = { 0 };

	VEC_EACH(group, groups) {
		const struct siblings s = siblings_of(groups, group, arena);
		VEC_EACH(ev, &group->processes) {
			SCOPED(buf) text = { 0 };
			if (s.largest != group && 2 * s.largest->processes.len > s.all.len)
				add_place(&text, group, s.largest);
			ARRAY_EACH(measure, measures)
				add_excess(&text, *ev, &s, measure);
			if (s.all.len >= SIBLINGS_MIN && text.len > 0)
				LIST_PUSH(arena, &all,
					  (struct difference){
						  *ev,
						  text_or(arena_printf(
								  arena, "%s (pid %lu) %s",
								  text_or((*ev)->process.comm, "?"),
								  (*ev)->process.pid.value,
								  buf_text(&text)),
							  "?") });
		}
	}
	return all;
}
