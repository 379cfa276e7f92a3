/* Threads that cannot go on: they wait for each other, or are stopped. */
#include "analysis/findings/findings.h"

#include "analysis/stack/frame_text.h"
#include "base/sys/io.h"

enum { CYCLE_WORDS_MAX = 6, CYCLES_MAX = 8 };

static json_t *holder_for(const json_t *by_tid, const json_t *thread)
{
	uint64_t tid = 0;

	return json_get_count(thread, "waits_for/holder_tid", &tid)
		       ? json_object_get(by_tid, path_format("%lu", tid).text)
		       : NULL;
}

static void add_cycle(json_t *evidence, const json_t *by_tid, const json_t *first)
{
	json_auto_t *cycle = json_array();
	SCOPED(buf) words = { 0 };
	const json_t *thread = first;

	buf_add_text(&words, "thread ");
	thread_text(&words, first);
	do {
		json_t *step = json_append_object(cycle);
		const bool is_join = json_text_is(thread, "waits_for/kind", "join");
		json_put_from(step, "tid", thread);
		json_put_from(step, "name", thread);
		json_object_update(step, json_at(thread, "waits_for"));
		if (json_array_size(cycle) <= CYCLE_WORDS_MAX) {
			buf_add_text(&words, thread == first ? " " : ", which ");
			if (is_join)
				buf_add_text(&words, "waits for the end of ");
			else
				buf_printf(&words, "waits for the %s at %s, held by ",
					   json_text_or(thread, "waits_for/kind", "lock"),
					   json_text_or(thread, "waits_for/lock", "?"));
			thread_text(&words, holder_for(by_tid, thread));
		}
		thread = holder_for(by_tid, thread);
	} while (thread != first && thread);
	json_t *figures = finding_add(
		evidence, "deadlock",
		"take a second snapshot; 'inquest diff' should list the same threads as not having "
		"moved",
		"%s%s", buf_text(&words),
		json_array_size(cycle) > CYCLE_WORDS_MAX ? ", and so on round a cycle" : "");
	json_put(figures, "cycle", json_incref(cycle));
}

static void find_stop(json_t *evidence)
{
	const json_t *threads = json_at(evidence, "threads");
	const bool is_traced = json_count_or(evidence, "process/tracer_pid", 0) > 0;
	size_t stopped = 0;

	JSON_EACH(thread, threads)
		stopped += json_text_is(thread, "state", "T") ||
			   (is_traced && json_text_is(thread, "state", "t"));
	if (stopped == 0 || stopped < json_array_size(threads) || json_at(evidence, "signal"))
		return;
	json_t *figures =
		finding_add(evidence, "stopped",
			    is_traced ? "see what its tracer is waiting for"
				      : "send it SIGCONT, and see whether it answers again",
			    "all its threads were stopped by %s before the capture",
			    is_traced ? "a debugger" : "a signal such as SIGSTOP");
	json_put_count(figures, "threads", stopped);
	json_put_from(figures, "tracer_pid", json_at(evidence, "process"));
}

void findings_of_locks(json_t *evidence)
{
	json_auto_t *by_tid = json_object();
	json_auto_t *walks = json_object(); /* the walk in which each thread was first reached */
	size_t walk = 0, cycles = 0;

	find_stop(evidence);

	JSON_EACH(thread, json_at(evidence, "threads"))
		json_object_set(by_tid, path_format("%lu", json_count_or(thread, "tid", 0)).text,
				thread);
	JSON_EACH(start, json_at(evidence, "threads")) {
		walk++;
		for (const json_t *thread = holder_for(by_tid, start);
		     thread && cycles < CYCLES_MAX; thread = holder_for(by_tid, thread)) {
			const struct path tid = path_format("%lu", json_count_or(thread, "tid", 0));
			const uint64_t reached_in = json_count_or(walks, tid.text, 0);
			if (reached_in == walk) {
				add_cycle(evidence, by_tid, thread);
				cycles++;
			}
			json_put_count(walks, tid.text, reached_in > 0 ? reached_in : walk);
			if (reached_in > 0 || !json_at(walks, tid.text))
				break;
		}
	}
}
