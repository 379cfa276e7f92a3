#include "capture/memory/copier.h"

#include "base/sys/clock.h"
#include "base/sys/parallel.h"

/* Less is not worth a thread. */
#define TASK_BYTES (512 * KIB)

void copier_release(struct copier *c)
{
	VEC_RELEASE(&c->pieces);
	VEC_RELEASE(&c->task_starts);
	c->bytes = c->task_bytes = 0;
}

static bool add_page(struct copier *c, uint64_t address, enum read_method method, struct err *e)
{
	struct piece *last = VEC_LAST(&c->pieces);
	const bool starts_task = !last || c->task_bytes >= TASK_BYTES;
	uint8_t *into = NULL;

	if (!page_copy_place(c->copy, address, &into, e) ||
	    (starts_task && !VEC_PUSH(&c->task_starts, e, c->pieces.len)))
		return false;
	c->bytes += PAGE_BYTES;
	c->task_bytes = (starts_task ? 0 : c->task_bytes) + PAGE_BYTES;
	if (starts_task || last->address + last->len != address || last->into + last->len != into ||
	    last->method != method)
		return VEC_PUSH(&c->pieces, e, (struct piece){ address, into, PAGE_BYTES, method });
	last->len += PAGE_BYTES;
	return true;
}

bool copier_add(struct copier *c, uint64_t address, uint64_t len, enum read_method method,
		struct err *e)
{
	for (uint64_t done = 0; done < len; done += PAGE_BYTES)
		if (!add_page(c, address + done, method, e))
			return false;
	return true;
}

static bool add_visited(void *context, uint64_t address, uint64_t len, enum read_method method,
			struct err *e)
{
	return copier_add(context, address, len, method, e);
}

/* Lists all that a core holds of the mapping, in place of what the copy has there. */
static bool add_mapping(struct copier *c, struct mapping *m, struct err *e)
{
	const uint64_t len = mapping_dump_size(m, c->memory->mappings->filter);

	page_copy_drop(c->copy, m->start, m->end);
	if (len == 0)
		return true;
	m->flags |= live_memory_scan_is_partial(c->memory, m) ? MAPPING_PARTLY_HIDDEN : 0;
	return live_memory_scan(c->memory, m, len, (struct page_visitor){ add_visited, c }, e);
}

struct copying {
	const struct copier *copier;
	uint64_t deadline;
};

static bool copy_tasks(struct tasks *tasks, void *context, struct err *e)
{
	const struct copying *work = context;
	const struct copier *c = work->copier;

	for (uint64_t n = 0; tasks_take(tasks, &n);) {
		const size_t start = c->task_starts.items[n];
		const size_t end =
			n + 1 < c->task_starts.len ? c->task_starts.items[n + 1] : c->pieces.len;
		if (!deadline_check(work->deadline, e) ||
		    !live_memory_read_pieces(c->memory, c->pieces.items + start, end - start, e))
			return false;
		progress_add(c->progress, TASK_BYTES);
	}
	return true;
}

bool copier_run(struct copier *c, unsigned width, uint64_t deadline, struct err *e)
{
	const bool is_read = parallel_run_on(width, c->task_starts.len, copy_tasks,
					     &(struct copying){ c, deadline }, e);

	c->pieces.len = c->task_starts.len = c->bytes = 0;
	return is_read;
}

bool copier_take(struct copier *c, struct mappings *map, mapping_choice *is_chosen,
		 uint64_t deadline, struct err *e)
{
	VEC_EACH(m, map)
		if ((!is_chosen || is_chosen(map, m)) && !add_mapping(c, m, e))
			return false;
	if (!copier_run(c, PARALLEL_MAX, deadline, e))
		return false;
	VEC_EACH(m, map)
		m->flags |= !is_chosen || is_chosen(map, m) ? MAPPING_COPIED : 0;
	return true;
}

void side_copy_release(struct side_copy *s)
{
	free(s->pages.room);
	page_copy_release(&s->pages);
}

bool side_copy_make(struct side_copy *s, const struct live_memory *memory, struct mappings *map,
		    mapping_choice *is_chosen, uint64_t limit, uint64_t deadline, struct err *e)
{
	SCOPED(copier) copier = { memory, &s->pages };

	/* Only the part of it that is filled takes memory. */
	s->pages = (struct page_copy){ malloc(limit), limit };
	return s->pages.room ? copier_take(&copier, map, is_chosen, deadline, e) : err_memory(e);
}
