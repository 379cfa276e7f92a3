/*
 * Usage: damage-memory BUNDLE IDENTITY ROUNDS [FIRST-SEED]
 *
 * Has the examiner read the bundle's core again and again, each time with other damage to the pages
 * that it asks for. Fails if the examiner dies or hangs, and names the seed.
 */
#include <stdio.h>

#include "analysis/stack/unwinding.h"
#include "analyst/stored_core.h"
#include "base/sys/clock.h"

enum { WORDS = PAGE_BYTES / sizeof(uint64_t) };

struct damaged_memory {
	struct reader whole;
	uint64_t seed; /* 0 for no damage */
};

/* SplitMix64 */
static uint64_t next_random(uint64_t *state)
{
	uint64_t z = *state += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z ^ z >> 31;
}

/* Besides noise, these make loops, pointers to the wrong type, and lengths that are too great. */
static uint64_t damaged_word(const uint64_t *words, size_t n, uint64_t address, uint64_t *random)
{
	const uint64_t r = next_random(random), other = r / 8 % WORDS;
	const uint64_t choices[8] = { 0,
				      UINT64_MAX,
				      next_random(random),
				      words[other],
				      words[n] ^ UINT64_C(1) << other % 64,
				      words[n] + 8 * (other % 16) - 64,
				      address + 8 * (n - other % 16),
				      words[n] ^ (uint64_t)INT32_MAX << other % 2 * 32 };

	return choices[r % 8];
}

/* A page gets the same damage each time that it is asked for. */
static bool read_damaged(void *context, uint64_t address, uint8_t *into, size_t len, struct err *e)
{
	const struct damaged_memory *m = context;
	uint64_t round = m->seed, random = next_random(&round) ^ address, words[WORDS];
	const uint64_t one_page_in = UINT64_C(2) << next_random(&round) % 7;
	const size_t count = (size_t)4 << next_random(&round) % 7;

	if (len != sizeof words || !reader_read(m->whole, address, words, len, e))
		return false;
	if (m->seed != 0 && next_random(&random) % one_page_in == 0) {
		if (next_random(&random) % 8 == 0)
			return err_set(e, ENODATA, "that page is lost");
		for (size_t i = 0; i < count; i++) {
			const size_t n = next_random(&random) % WORDS;
			words[n] = damaged_word(words, n, address, &random);
		}
	}
	memcpy(into, words, len);
	return true;
}

static size_t count_runtime_frames(const struct frames *frames)
{
	size_t count = 0;

	VEC_EACH(frame, frames)
		count += frame->language != LANGUAGE_NATIVE;
	return count;
}

/* `found` gets the number of frames and exceptions that a runtime's reader gave. */
static bool examine(struct examiner *x, const struct module_files *files, struct stored_core *core,
		    uint64_t seed, size_t *found)
{
	struct damaged_memory memory = { core_memory_reader(&core->memory), seed };
	SCOPED(evidence) ev = { 0 };
	SCOPED(unwinding) u = { x,
				&files->process,
				&ev,
				GAP_STACKS,
				{ deadline_in(2 * MINUTE), { read_damaged, &memory }, UNLIMITED } };

	*found = 0;
	unwinding_begin(&u, &core->notes);
	VEC_EACH(thread, &core->notes.threads) {
		const struct stack_start start = { core->layout.arch, &thread->registers,
						   STACK_OF_THREAD, .tid = thread->tid };
		unwinding_next(&u, &start);
		const struct frames frames = unwinding_frames(&u, SIZE_MAX);
		*found += count_runtime_frames(&frames);
		if (thread == core->notes.threads.items && core->notes.signal.number != 0)
			*found += unwinding_exception(&u, &start).language != LANGUAGE_NATIVE;
	}
	const struct tasks_info tasks = unwinding_tasks(&u);
	VEC_EACH(task, &tasks)
		*found += count_runtime_frames(&task->frames);
	if (u.reads_runtimes && !u.has_failed)
		return true;
	VEC_EACH(gap, &ev.gaps)
		printf("seed %lu: %s\n", seed, gap->why);
	return false;
}

static bool run_rounds(const struct module_files *files, struct stored_core *core, uint64_t first,
		       uint64_t rounds, struct err *e)
{
	SCOPED(examiner) x = { 0 };
	size_t whole = 0, found = 0, changed = 0;

	if (!examine(&x, files, core, 0, &whole) || whole == 0)
		return err_set(e, ENOENT, "no runtime is found in the undamaged core");
	for (uint64_t seed = first; seed < first + rounds; seed++) {
		if (!examine(&x, files, core, seed, &found))
			return err_set(e, EBADMSG, "the examiner failed");
		changed += found != whole;
	}
	printf("the damage changed what was found in %zu of %lu rounds\n", changed, rounds);
	return true;
}

static bool run(int argc, char **argv, struct err *e)
{
	const struct strings none = { 0 }, identities = { &argv[2], 1 };
	SCOPED(strings) candidates = { 0 };
	SCOPED(reading) r = { .spare_memory = 16 * GIB };
	SCOPED(evidence) ev = { 0 };
	SCOPED(module_files) files = { &r, &ev, .supplied.paths = &none };
	SCOPED(stored_core) core = { 0 };
	struct home home;
	uint64_t rounds = 0, first = 1;

	if (argc < 4 || !span_to_u64(span_of(argv[3]), 10, &rounds) ||
	    (argc > 4 && !span_to_u64(span_of(argv[4]), 10, &first)))
		return err_set(e, ERR_USAGE,
			       "usage: damage-memory BUNDLE IDENTITY ROUNDS [FIRST-SEED]");
	return home_locate(&home, NULL, NULL, e) &&
	       reading_open(&r, &(struct bundle_search){ &home, NULL, &none, &candidates }, argv[1],
			    e) &&
	       keyring_load(&r.keys, &home, &identities, e) && reading_evidence(&r, &ev, e) &&
	       module_files_open(&files, e) && stored_core_open(&core, &files, e) &&
	       run_rounds(&files, &core, first, rounds, e);
}

int main(int argc, char **argv)
{
	struct err e;

	if (sodium_init() < 0)
		return 1;
	if (run(argc, argv, &e))
		return 0;
	fprintf(stderr, "%s\n", e.text);
	return 1;
}
