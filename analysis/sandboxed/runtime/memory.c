#include "analysis/sandboxed/runtime/memory.h"

struct span subject_constants_at(const struct subject *s, uint64_t address)
{
	struct subject_module *m = subject_module_at(s, address);

	return m ? module_constants_at(m, address) : (struct span){ 0 };
}

static bool read_bytes(void *subject, uint64_t address, uint8_t *into, size_t len, struct err *e)
{
	struct subject *s = subject;
	const struct span constants = subject_constants_at(s, address);

	if (len == 0 || constants.len < len)
		return reader_read(pages_reader(&s->pages), address, into, len, e);
	memcpy(into, constants.data, len);
	return true;
}

static struct reader reader_of(const struct memory *m)
{
	return (struct reader){ read_bytes, m->subject };
}

bool memory_read(struct memory *m, uint64_t address, void *into, size_t len)
{
	/* It is not ERR_IGNORED, which would be cleared for each of millions of reads. */
	struct err *ignored = &m->subject->ignored_error;

	m->failed = m->failed || address < PAGE_BYTES ||
		    !reader_read(reader_of(m), address, into, len, ignored);
	if (m->failed)
		memset(into, 0, len);
	return !m->failed;
}

bool memory_add(struct memory *m, uint64_t address, size_t len, struct buf *out)
{
	m->failed =
		m->failed || (len > 0 && !reader_add(reader_of(m), address, len, out, ERR_IGNORED));
	return !m->failed;
}

bool memory_add_string(struct memory *m, uint64_t address, size_t limit, struct buf *out)
{
	const struct span constants =
		span_slice(subject_constants_at(m->subject, address), 0, limit);

	if (!m->failed && span_string(constants).len < constants.len)
		buf_add(out, span_string(constants));
	else
		m->failed = m->failed || !reader_add_string(reader_of(m), address, limit, out);
	return !m->failed;
}

uint64_t memory_le(struct memory *m, uint64_t address, size_t width)
{
	uint8_t bytes[sizeof(uint64_t)];

	memory_read(m, address, bytes, width);
	return span_le(SPAN(bytes, width), 0, width);
}
