#include "capture/memory/stage.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/sys/clock.h"
#include "base/sys/parallel.h"
#include "base/sys/secret.h"

/* A huge page, so that no two threads fault on the same one. */
#define STEP (2 * MIB)

void stage_release(struct stage *s)
{
	if (s->bytes)
		munmap(s->bytes, s->capacity);
	*s = (struct stage){ 0 };
}

bool stage_reserve(struct stage *s, uint64_t size, struct err *e)
{
	if (size <= s->capacity)
		return true;
	stage_release(s);
	const size_t capacity = round_up(size, STEP);
	uint8_t *area = mmap(NULL, capacity + STEP, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (area == MAP_FAILED)
		return err_errno(e, "cannot reserve %s", size_phrase(size).text);
	const size_t lead = round_up((uintptr_t)area, STEP) - (uintptr_t)area;
	if (lead > 0)
		munmap(area, lead);
	munmap(area + lead + capacity, STEP - lead);
	*s = (struct stage){ .bytes = area + lead, .capacity = capacity };

	madvise(s->bytes, capacity, MADV_HUGEPAGE);
	if (madvise(s->bytes, capacity, MADV_DONTFORK) == 0 &&
	    (mlock2(s->bytes, capacity, MLOCK_ONFAULT) == 0 || !host_has_swap()))
		return true;
	stage_release(s);
	return err_set(e, EPERM, "we may not lock that much memory, and the host has swap");
}

struct filling {
	struct stage *stage;
	struct reader from;
	uint64_t size, deadline;
};

static bool prefault_steps(struct tasks *tasks, void *context, struct err *e)
{
	(void)e;
	const struct filling *f = context;
	const size_t page = (size_t)getpagesize();
	for (uint64_t n = 0; tasks_take(tasks, &n);)
		for (size_t at = n * STEP; at < MIN((n + 1) * STEP, f->size); at += page)
			f->stage->bytes[at] = 0;
	return true;
}

void stage_prefault(struct stage *s, uint64_t size)
{
	struct filling f = { .stage = s, .size = MIN(size, s->capacity) };
	ignore_result(parallel_run(divide_up(f.size, STEP), prefault_steps, &f, ERR_IGNORED));
}

static bool fill_steps(struct tasks *tasks, void *context, struct err *e)
{
	const struct filling *f = context;
	for (uint64_t n = 0; tasks_take(tasks, &n);) {
		if (!deadline_check(f->deadline, e) ||
		    !reader_read(f->from, n * STEP, f->stage->bytes + n * STEP,
				 MIN(STEP, f->size - n * STEP), e))
			return false;
	}
	return true;
}

bool stage_fill(struct stage *s, struct reader from, uint64_t size, uint64_t deadline,
		struct err *e)
{
	struct filling f = { s, from, size, deadline };
	if (size > s->capacity)
		return err_memory(e);
	return parallel_run(divide_up(size, STEP), fill_steps, &f, e);
}
