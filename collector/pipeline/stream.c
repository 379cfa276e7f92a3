#include "collector/pipeline/stream.h"

#include <poll.h>
#include <unistd.h>

#include "base/sys/clock.h"

#define HEAD_MAX (CORE_NOTES_MAX + 128 * MIB)
#define WAKE_EVERY (100 * MILLISECOND)

static bool may_go_on(struct stream *s, bool is_idle)
{
	if (interrupt_pending() && (is_idle || s->received > s->head->len))
		return err_set(&s->ended, ERR_INTERRUPTED,
			       "we were told to end, so the capture was cut short");
	if (deadline_passed(s->deadline))
		return err_set(&s->ended, ERR_DEADLINE, "max-hold ran out");
	return s->received < s->limit || err_set(&s->ended, ERR_OVER_LIMIT, "it passed max-core");
}

/* Returns how much has come. Less than `len` means that the stream is over. */
static size_t pull(struct stream *s, uint8_t *into, size_t len)
{
	size_t done = 0;

	while (done < len && !s->is_over) {
		const bool is_ready =
			deadline_poll(s->fd, POLLIN, MIN(deadline_in(WAKE_EVERY), s->deadline));
		s->is_over = !may_go_on(s, !is_ready);
		if (s->is_over || !is_ready)
			continue;
		const ssize_t n = read(s->fd, into + done, len - done);
		s->is_over = n == 0 || (n < 0 && errno != EINTR && errno != EAGAIN &&
					!err_errno(&s->ended, "cannot read it"));
		done += (size_t)MAX(n, 0);
		s->received += (size_t)MAX(n, 0);
	}
	return done;
}

static bool read_head(void *context, uint64_t offset, uint8_t *into, size_t len, struct err *e)
{
	struct stream *s = context;
	if (offset + len > HEAD_MAX)
		return err_set(e, ENOEXEC, "its headers are not at its start");
	/* In steps, so that a false size costs no memory. */
	while (s->head->len < offset + len && !s->is_over) {
		const size_t step = MIN(offset + len - s->head->len, MIB);
		uint8_t *room = buf_extend(s->head, step);
		if (!room)
			return err_memory(e);
		buf_truncate(s->head, s->head->len - step + pull(s, room, step));
	}
	struct span have = buf_span(s->head);
	return reader_read(reader_of_span(&have), offset, into, len, e);
}

bool core_has_notes_first(const struct core_layout *layout)
{
	VEC_EACH(segment, &layout->loads)
		if (segment->stored > 0 && segment->offset < layout->notes.offset)
			return false;
	return layout->notes.offset <= layout->size;
}

bool stream_read_head(struct stream *s, struct buf *head, struct core_layout *layout,
		      struct buf *notes, struct err *e)
{
	const struct reader start = { read_head, s };
	const struct segment *segment = &layout->notes;
	uint8_t last = 0;

	s->head = head;
	s->received = head->len;
	s->limit = UNLIMITED;
	if (!core_read_layout(start, layout, e))
		return false;
	if (!core_has_notes_first(layout))
		return true;
	if (!reader_read(start, segment->offset + segment->stored - 1, &last, 1, e))
		return err_set(e, e->code, "it ends within its notes");
	return reader_add(start, segment->offset, segment->stored, notes, e);
}

static bool read_body(void *context, uint64_t offset, uint8_t *into, size_t *len, struct err *e)
{
	(void)e;
	struct stream *s = context;
	const struct span known = span_slice(buf_span(s->head), offset, *len);
	if (known.len > 0)
		memcpy(into, known.data, known.len);
	const size_t got = pull(s, into + known.len, *len - known.len);
	/* max-core counts real pages, and the kernel sends holes as zeros. */
	if (span_is_zero(SPAN(into + known.len, got)))
		s->limit = add_capped(s->limit, got);
	*len = known.len + got;
	return true;
}

struct source stream_source(struct stream *s)
{
	return (struct source){ read_body, s, true };
}
