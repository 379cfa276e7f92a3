#include "analysis/diff.h"

#include <math.h>

#include "analysis/stack/frame_text.h"
#include "analysis/tables/ranking.h"
#include "bundle/evidence/schema.h"
#include "cli/commands.h"
#include "cli/reading/common.h"
#include "cli/terminal.h"

enum { ROWS_SHOWN = 8 };

static struct phrase amount_phrase(enum growth_unit unit, double amount)
{
	const double bounded = MIN(amount, 0x1p63);

	if (unit == GROWTH_IN_BYTES)
		return size_phrase((uint64_t)bounded);
	if (unit == GROWTH_IN_US)
		return duration_phrase((uint64_t)MIN(amount * 1000, 0x1p63));
	return phrase_format(amount < 100 ? "%.3g" : "%.0f", amount);
}

static uint64_t size_of_change(const struct growth *g)
{
	return MAX(g->before, g->after) - MIN(g->before, g->after);
}

static void say_growth(const char *label, const struct growth *g)
{
	const char sign = g->after > g->before ? '+' : '-';
	SCOPED(buf) text = { 0 };

	buf_printf(&text, "%s: %c%s", g->name, sign,
		   amount_phrase(g->unit, (double)size_of_change(g)).text);
	if (g->group != GROWTH_COUNTER)
		buf_printf(&text, ", from %s to %s", amount_phrase(g->unit, (double)g->before).text,
			   amount_phrase(g->unit, (double)g->after).text);
	if (g->per_s.is_known)
		buf_printf(&text, " (%c%s a second)", sign,
			   amount_phrase(g->unit, fabs(g->per_s.value)).text);
	say_row(label, "%s", buf_text(&text));
}

static void say_all_of(const struct diff *d, enum growth_group group, const char *label)
{
	VEC_EACH(g, &d->growth)
		if (g->group == group) {
			say_growth(label, g);
			label = "";
		}
}

static void say_rest(size_t count)
{
	if (count > ROWS_SHOWN)
		say_row("", "and %zu more in --json", count - ROWS_SHOWN);
}

/* For a group whose entries have one unit. */
static void say_largest_of(const struct diff *d, enum growth_group group, const char *label)
{
	struct ranking largest = RANKING(ROWS_SHOWN);
	size_t count = 0;

	for (size_t i = 0; i < d->growth.len; i++)
		if (d->growth.items[i].group == group) {
			ranking_offer(&largest, i, size_of_change(&d->growth.items[i]));
			count++;
		}
	for (size_t i = 0; i < largest.len; i++)
		say_growth(i == 0 ? label : "", &d->growth.items[largest.items[i].place]);
	say_rest(count);
}

static void say_side(const char *label, const struct diff_side *side)
{
	say_row(label, "%.8s  %.19sZ  %s (pid %lu) on %s", text_or(side->id, "?"),
		text_or(side->time, "?"), text_or(side->program, "?"), number_or(side->pid, 0),
		text_or(side->hostname, "?"));
}

static void say_unmoved(const struct diff *d)
{
	for (size_t i = 0; i < MIN(d->unmoved_threads.len, ROWS_SHOWN); i++) {
		const struct unmoved_thread *thread = &d->unmoved_threads.items[i];
		SCOPED(buf) who = { 0 };
		thread_text(&who, thread->tid, thread->name);
		say_row(i == 0 ? "Unmoved" : "", "thread %s, in %s", buf_text(&who), thread->in);
	}
	say_rest(d->unmoved_threads.len);
}

static void say_binaries(const struct diff *d)
{
	VEC_EACH(binary, &d->binaries)
		say_row(binary == d->binaries.items ? "Binaries" : "", "%s: %s",
			NAME_OR(binary_change, binary->change, "?"), binary->path);
	if (d->binaries.len == 0)
		say_row("Binaries", "the same");
}

static void say_diff(const struct diff *d)
{
	say_side("Before", &d->before);
	say_side("After", &d->after);
	say_row("Process",
		d->same_process.value ? "the same instance, %s later"
				      : "another instance, %s later, so there are no rates",
		duration_phrase(d->elapsed_ns).text);
	say_all_of(d, GROWTH_TOTAL, "Totals");
	say_largest_of(d, GROWTH_MEMORY, "Memory");
	say_largest_of(d, GROWTH_FDS, "Fds");
	say_largest_of(d, GROWTH_FD_TARGETS, "Targets");
	say_largest_of(d, GROWTH_THREADS, "Threads");
	say_largest_of(d, GROWTH_THREAD_ORIGINS, "Origins");
	say_largest_of(d, GROWTH_TASKS, "Tasks");
	say_all_of(d, GROWTH_COUNTER, "Counters");
	say_unmoved(d);
	say_binaries(d);
}

bool cmd_diff(struct invocation *in, struct err *e)
{
	SCOPED(reading) first = { 0 };
	SCOPED(reading) second = { 0 };
	SCOPED(evidence) a = { 0 };
	SCOPED(evidence) b = { 0 };
	SCOPED(diff) d = { 0 };

	if (!reading_begin(&first, in, operand(in, 0), e) ||
	    !reading_find(&second, in, operand(in, 1), e) || !reading_evidence(&first, &a, e))
		return false;
	second.keys = TAKE(first.keys); /* keys from a pipe cannot be loaded twice */
	if (!reading_assess(&second, in, e) || !reading_evidence(&second, &b, e) ||
	    !diff_evidence(&a, &b, &d, e))
		return false;
	reading_audit(&first, "diff");
	reading_audit(&second, "diff");
	if (has_option(in, OPT_JSON))
		return say_shaped(&diff_shape, &d, e);
	say_diff(&d);
	return true;
}
