/* What climbed during the interval. One interval cannot tell a leak from a cache that is filling.
 */
#include "analysis/findings/add.h"
#include "analysis/findings/finders.h"
#include "analysis/stack/origins.h"
#include "analysis/tables/lookup.h"
#include "analysis/tables/tally.h"
#include "analysis/time/shares.h"

enum { SAMPLES_MIN = 9, FDS_MIN = 8, THREADS_MIN = 5, TASKS_MIN = 20, LIKE_TASKS_MIN = 100 };
#define INTERVAL_MIN (500 * MILLISECOND)

static const char leak_or_not[] = "take another snapshot in a minute, and 'inquest diff' them: a "
				  "service that is warming up levels off";

/* Its figures are unknown unless it rose by at least `rise`, in most steps, and hardly fell. */
static struct figures climb_of(const struct evidence *ev, const struct samples *s, uint64_t rise)
{
	const uint64_t duration_ns = number_or(ev->interval.duration_ns, 0);
	uint64_t fallen = 0;
	size_t rises = 0;

	if (s->len < SAMPLES_MIN || duration_ns < INTERVAL_MIN)
		return (struct figures){ 0 };
	for (size_t n = 1; n < s->len; n++) {
		rises += s->items[n] > s->items[n - 1];
		fallen = add_capped(fallen, subtract_capped(s->items[n - 1], s->items[n]));
	}
	const uint64_t first = s->items[0], last = *VEC_LAST(s),
		       risen = subtract_capped(last, first);
	/* A count that rises by one now and then cannot do so in every step. */
	if (risen < rise || fallen > risen / 8 || rises < MIN((s->len - 1) * 7 / 10, risen) ||
	    s->items[s->len - 4] >= last)
		return (struct figures){ 0 };
	return (struct figures){ .before = number_of(first),
				 .after = number_of(last),
				 .interval_ns = ev->interval.duration_ns,
				 .per_s = real_of((double)risen * (double)SECOND /
						  (double)duration_ns) };
}

static void set_commonest(struct figures *f, const struct tally *classes)
{
	VEC_EACH(class, classes)
		if (class->count > f->commonest_count.value) {
			f->commonest = class->name;
			f->commonest_count = number_of(class->count);
		}
}

static void add_count(struct evidence *ev, enum finding_id id, const char *what,
		      const struct figures *f)
{
	SCOPED(buf) which = { 0 };

	if (f->commonest)
		buf_printf(&which, "; %lu of %s are: %s", f->commonest_count.value,
			   id == FINDING_TASK_GROWTH ? "them" : "the new ones", f->commonest);
	finding_add(ev, id, f, leak_or_not, "its %s grew from %lu to %lu in %s%s", what,
		    f->before.value, f->after.value, duration_phrase(f->interval_ns.value).text,
		    buf_text(&which));
}

/*
 * A JVM touches ever more of its heap until that has been filled once, whatever is live in it. Go
 * and node do so too, but only for some megabytes.
 */
void find_memory_growth(struct evidence *ev)
{
	const enum language language = ev->runtime.language;
	const bool has_collector = language == LANGUAGE_GO || language == LANGUAGE_JAVASCRIPT;
	const struct figures f =
		climb_of(ev, &ev->interval.levels.memory_bytes, (has_collector ? 8 : 1) * MIB);

	if (!f.after.is_known ||
	    (language == LANGUAGE_JAVA &&
	     f.before.value < number_or(ev->runtime.heap_max_bytes, UINT64_MAX)))
		return;
	finding_add(ev, FINDING_MEMORY_GROWTH, &f,
		    "take another snapshot in a minute; 'inquest heap' on the two says what grew, "
		    "and a "
		    "cache that is filling levels off",
		    "its memory grew steadily from %s to %s in %s, which is %s a second",
		    size_phrase(f.before.value).text, size_phrase(f.after.value).text,
		    duration_phrase(f.interval_ns.value).text,
		    size_phrase((uint64_t)MIN(f.per_s.value, 0x1p62)).text);
}

void find_fd_growth(struct evidence *ev)
{
	struct figures f = climb_of(ev, &ev->interval.levels.fds, FDS_MIN);
	SCOPED(tally) classes = { 0 };

	if (!f.after.is_known)
		return;
	VEC_EACH(d, &ev->process.fds) {
		SCOPED(buf) class = { 0 };
		if (!d->is_new)
			continue;
		descriptor_add_class(&class, d, &ev->process);
		tally_add(&classes, &ev->arena, buf_text(&class), 1);
	}
	set_commonest(&f, &classes);
	add_count(ev, FINDING_FD_GROWTH, "descriptors", &f);
}

void find_thread_growth(struct evidence *ev)
{
	struct figures f = climb_of(ev, &ev->interval.levels.threads, THREADS_MIN);
	SCOPED(lookup) old = { 0 };
	SCOPED(tally) classes = { 0 };

	if (!f.after.is_known)
		return;
	VEC_EACH(time, &ev->interval.threads)
		lookup_put(&old, &ev->arena, INDEX_KEY(time->tid), time);
	VEC_EACH(thread, &ev->threads) {
		SCOPED(buf) class = { 0 };
		if (lookup_get(&old, INDEX_KEY(thread->tid)))
			continue;
		thread_add_class(&class, thread);
		tally_add(&classes, &ev->arena, buf_text(&class), 1);
	}
	set_commonest(&f, &classes);
	add_count(ev, FINDING_THREAD_GROWTH, "threads", &f);
}

/* There are only two counts, so a rise counts only beside many like tasks of which none moves. */
void find_task_growth(struct evidence *ev)
{
	struct figures f = { .before = ev->interval.earlier_tasks,
			     .after = number_of(0),
			     .interval_ns = ev->interval.duration_ns };
	SCOPED(tally) classes = { 0 };
	SCOPED(tally) moved = { 0 };
	SCOPED(tally) unmoved = { 0 };
	SCOPED(tally) fresh = { 0 };

	VEC_EACH(task, &ev->tasks) {
		SCOPED(buf) class = { 0 };
		task_add_class(&class, task);
		tally_add(&classes, &ev->arena, buf_text(&class), task->count);
		tally_add(!task->moved.is_known ? &fresh
			  : task->moved.value	? &moved
						: &unmoved,
			  &ev->arena, buf_text(&class), 1);
		f.after.value = add_capped(f.after.value, task->count);
	}
	set_commonest(&f, &classes);
	if (f.before.is_known && subtract_capped(f.after.value, f.before.value) >= TASKS_MIN &&
	    f.commonest_count.value >= LIKE_TASKS_MIN && tally_find(&unmoved, f.commonest) &&
	    !tally_find(&moved, f.commonest) &&
	    (tally_find(&fresh, f.commonest) || f.after.value > ev->tasks.len))
		add_count(ev, FINDING_TASK_GROWTH, "goroutines", &f);
}
