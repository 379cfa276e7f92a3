#include "collector/pipeline/stream.h"

#include <poll.h>

#include "base/sys/clock.h"
#include "collector/pipeline/seal.h"
#include "collector/pipeline/take.h"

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

/* Returns how much has come. Less than `len` is the end. */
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

static uint64_t first_page_offset(const struct core_layout *layout)
{
	uint64_t first = layout->size;
	VEC_EACH(segment, &layout->loads)
		first = segment->stored > 0 ? MIN(first, segment->offset) : first;
	return first;
}

bool stream_read_head(struct stream *s, struct job *j, struct err *e)
{
	struct image *i = &j->image;
	const struct reader head = { read_head, s };
	uint8_t last = 0;
	s->head = &i->head;
	s->received = i->head.len;
	s->limit = UNLIMITED;
	if (!core_read_layout(head, &i->layout, e))
		return false;
	const struct segment *notes = &i->layout.notes;
	if (notes->offset > first_page_offset(&i->layout))
		return true;
	if (!reader_read(head, notes->offset + notes->stored - 1, &last, 1, e))
		return err_set(e, e->code, "it ends within its notes");
	return reader_add(head, notes->offset, notes->stored, &i->notes.bytes, e) &&
	       job_take_notes(j, i->layout.arch, e);
}

static bool read_body(void *context, uint64_t offset, uint8_t *into, size_t *len, struct err *e)
{
	(void)e;
	struct stream *s = context;
	const struct span known = span_slice(buf_span(s->head), offset, *len);
	if (known.len > 0)
		memcpy(into, known.data, known.len);
	const size_t got = pull(s, into + known.len, *len - known.len);
	/* max-core is of real pages, and the kernel sends holes as zeros. */
	if (span_is_zero(SPAN(into + known.len, got)))
		s->limit = add_capped(s->limit, got);
	*len = known.len + got;
	return true;
}

static bool take_from_part(struct job *j, struct err *e)
{
	SCOPED(part) part = { 0 };
	SCOPED(part_file) core = { 0 };
	return bundle_reread_part(&j->writer, &part, e) &&
	       part_file_open(&part, "core", &core, e) &&
	       job_take_from_core(j, part_file_reader(&core), e);
}

bool stream_seal(struct stream *s, struct job *j, struct err *e)
{
	struct image *i = &j->image;
	struct err failure;
	const uint64_t size = MIN(i->layout.size, STREAM_SIZE_MAX);
	s->limit = j->is_held ? MIN(policy_number(&j->policy, SET_MAX_CORE), size) : size;
	if (!seal_memory(j,
			 &(struct core_content){ .source = { read_body, s, true }, .size = size },
			 e)) {
		i->has_missed_stacks = !i->has_stacks;
		return false;
	}
	if (s->received < i->layout.size) {
		job_note_truncation(j, s->received,
				    s->ended.code ? s->ended.text : "the stream ended early");
		j->degraded = s->ended.code == ERR_DEADLINE	 ? "max-hold"
			      : s->ended.code == ERR_OVER_LIMIT	 ? "max-core"
			      : s->ended.code == ERR_INTERRUPTED ? "interrupted"
								 : j->degraded;
	}
	if (!i->has_stacks && !take_from_part(j, &failure))
		untyped_evidence_gap(&j->evidence, "stacks", "%s", failure.text);
	/* The whole core was only the way to its stacks. */
	return j->keeping == KEEP_CORE || seal_take_back(j, e);
}
