#include "analysis/sandboxed/go/heap.h"

enum {
	WORD = sizeof(uint64_t),
	GO_PAGE = 8192,
	SPANS_MAX = 1 << 26,
	SPAN_IN_USE = 1,
	SPAN_OF_STACKS = 2
};
/* No size class is so small. */
enum { KEY_OF_STACKS = 1 };

struct span_of_pages {
	uint64_t bytes, object_size, object_count;
	uint8_t state;
};

static bool read_span(const struct go_scheduler *s, uint64_t pointer, struct span_of_pages *out)
{
	const uint64_t *at = s->layout.at;
	struct memory m = { s->binary->subject };
	const uint64_t span = memory_u64(&m, pointer);
	const uint64_t start = memory_u64(&m, span + at[GO_SPAN_START]);

	*out = (struct span_of_pages){ memory_u64(&m, span + at[GO_SPAN_PAGES]) * GO_PAGE,
				       memory_u64(&m, span + at[GO_SPAN_OBJECT_SIZE]),
				       memory_u16(&m, span + at[GO_SPAN_OBJECTS]),
				       memory_u8(&m, span + at[GO_SPAN_STATE]) };
	return !m.failed && start != 0 && start % GO_PAGE == 0 && out->bytes > 0 &&
	       out->bytes >> 47 == 0 && out->state <= SPAN_OF_STACKS;
}

/* The runtime maps pages for its slice of all spans, with room for at least 8,192. */
static uint64_t find_spans(const struct go_scheduler *s)
{
	enum { CAPACITY_MIN = 8192 };
	struct span_of_pages first;

	for (uint64_t at = round_up(s->binary->bss.start, WORD); at < s->binary->bss.end;
	     at += WORD) {
		uint64_t slice[3];
		if (memory_read(&(struct memory){ s->binary->subject }, at, slice, sizeof slice) &&
		    slice[0] % PAGE_BYTES == 0 && slice[1] > 0 && slice[1] <= slice[2] &&
		    slice[2] >= CAPACITY_MIN && slice[2] <= SPANS_MAX &&
		    read_span(s, slice[0], &first))
			return at;
	}
	return 0;
}

static void name_class(const void *unused, uint64_t size, struct buf *out)
{
	(void)unused;
	if (size == KEY_OF_STACKS)
		buf_add_text(out, "(spans of goroutines' stacks, and the collector's)");
	else
		buf_printf(out, "up to %lu bytes", size);
}

void go_count_heap(const struct go_scheduler *s, struct census *c)
{
	struct memory m = { s->binary->subject };
	const uint64_t slice = s->layout.has_spans ? find_spans(s) : 0;
	const uint64_t spans = memory_u64(&m, slice), count = memory_u64(&m, slice + WORD);
	SCOPED(counts) classes = { 0 };
	uint64_t free_bytes = 0;

	if (m.failed) {
		subject_gap(m.subject, "Go's list of spans was not found");
		return;
	}
	for (uint64_t n = 0; n < count; n++) {
		struct span_of_pages span;
		if (!read_span(s, spans + n * WORD, &span) || span.state == 0)
			continue;
		const uint64_t used = span.state == SPAN_IN_USE
					      ? span.object_count * span.object_size
					      : span.bytes;
		counts_add(&classes, span.state == SPAN_IN_USE ? span.object_size : KEY_OF_STACKS,
			   span.state == SPAN_IN_USE ? span.object_count : 1, used);
		free_bytes += subtract_capped(span.bytes, used);
	}
	census_add_table(c, HEAP_GO, &classes, free_bytes, name_class, NULL);
}
