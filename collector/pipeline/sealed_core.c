#include "collector/pipeline/sealed_core.h"

void sealed_core_release(struct sealed_core *s)
{
	read_cache_release(&s->cache);
	part_file_release(&s->file);
	part_release(&s->part);
	*s = (struct sealed_core){ 0 };
}

static bool read_sealed(void *context, uint64_t offset, uint8_t *into, size_t len, struct err *e)
{
	struct sealed_core *s = context;

	if (!s->was_opened && !(bundle_reread_part(s->writer, &s->part, e) &&
				part_file_open(&s->part, "core", &s->file, e)))
		s->failure = *e;
	s->was_opened = true;
	if (s->failure.code == 0)
		return reader_read(part_file_reader(&s->file), offset, into, len, e);
	*e = s->failure;
	return false;
}

struct reader sealed_core_reader(struct sealed_core *s, struct bundle_writer *writer)
{
	s->writer = writer;
	return read_cache_over(&s->cache, (struct reader){ read_sealed, s });
}
