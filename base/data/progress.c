#include "base/data/progress.h"

void progress_begin(struct progress *p, const char *what, uint64_t total_bytes)
{
	if (!p)
		return;
	p->what = what;
	p->total_bytes = total_bytes;
	atomic_store(&p->done_bytes, 0);
	p->begin(p);
}

void progress_add(struct progress *p, uint64_t bytes)
{
	if (p)
		atomic_fetch_add(&p->done_bytes, bytes);
}

void progress_end(struct progress *p)
{
	if (p)
		p->end(p);
}

static bool read_counted(void *context, uint64_t offset, uint8_t *into, size_t len, struct err *e)
{
	const struct counted_reader *c = context;
	const bool is_read = reader_read(c->source, offset, into, len, e);

	progress_add(c->progress, len);
	return is_read;
}

static void prefetch_counted(void *context, uint64_t offset, uint64_t len)
{
	const struct counted_reader *c = context;

	c->source.prefetch(c->source.context, offset, len);
}

struct reader reader_of_counted(struct counted_reader *c)
{
	return (struct reader){ read_counted, c, c->source.prefetch ? prefetch_counted : NULL };
}
