#include "analysis/sandboxed/runtime/runtimes.h"

#include "analysis/sandboxed/cxx/cxx.h"
#include "analysis/sandboxed/go/go.h"
#include "analysis/sandboxed/hotspot/hotspot.h"
#include "analysis/sandboxed/python/python.h"
#include "analysis/sandboxed/rust/rust.h"
#include "analysis/sandboxed/v8/v8.h"
#include "base/sys/clock.h"

/* The first that a process has is given as its runtime. */
static const struct runtime_reader *const readers[] = {
	&python_reader, &go_reader, &hotspot_reader, &v8_reader, &rust_reader, &cxx_reader,
};

void runtimes_release(struct runtimes *all)
{
	VEC_EACH(r, &all->open)
		if (r->state)
			r->reader->close(r->state);
	VEC_RELEASE(&all->open);
}

static void format_identity(const struct runtime_reader *reader,
			    const struct runtime_identity *identity, struct buf *answer)
{
	buf_add_byte(answer, (uint8_t)reader->language);
	message_add_text(answer, span_of(reader->name));
	message_add_text(answer, span_string(SPAN_OF_ARRAY(identity->version)));
	message_add_text(answer, span_of(identity->program_version.text));
	buf_add_le(answer, identity->gil_holder_tid, 4);
	buf_add_byte(answer, identity->heap.is_known);
	buf_add_le(answer, identity->heap.gc_ns, 8);
	buf_add_le(answer, identity->heap.collections, 8);
	buf_add_le(answer, identity->heap.used_bytes, 8);
	buf_add_le(answer, identity->heap.max_bytes, 8);
}

bool runtimes_open(struct runtimes *all, struct cursor question, struct buf *answer)
{
	runtimes_release(all);
	pages_release(&all->subject->pages);
	if (!subject_load_threads(all->subject, question))
		return false;
	ARRAY_EACH(reader, readers) {
		struct open_runtime r = { *reader };
		struct runtime_identity identity = { 0 };
		const bool is_recognised =
			r.reader->open && r.reader->open(all->subject, &identity, &r.state);
		if (is_recognised && answer->len == 0)
			format_identity(r.reader, &identity, answer);
		if ((r.state || !r.reader->open) && !VEC_PUSH(&all->open, ERR_IGNORED, r))
			return false;
	}
	return true;
}

void runtimes_begin(const struct runtimes *all, const struct walk *w)
{
	VEC_EACH(r, &all->open)
		if (r->reader->begin)
			r->reader->begin(r->state, w);
}

enum step_result runtimes_step(const struct runtimes *all, struct walk *w)
{
	enum step_result result = STEP_UNKNOWN;

	VEC_EACH(r, &all->open)
		if (result == STEP_UNKNOWN && r->reader->step)
			result = r->reader->step(r->state, w);
	return result;
}

bool runtimes_resume(const struct runtimes *all, struct walk *w)
{
	VEC_EACH(r, &all->open)
		if (r->reader->resume && r->reader->resume(r->state, w))
			return true;
	return false;
}

void runtimes_finish(const struct runtimes *all, struct walk *w)
{
	VEC_EACH(r, &all->open)
		if (r->reader->finish)
			r->reader->finish(r->state, w);
}

void runtimes_answer_tasks(const struct runtimes *all, uint64_t time_ns, struct buf *answer)
{
	SCOPED(task_list) list = { all->subject, deadline_in(time_ns) };

	VEC_EACH(r, &all->open)
		if (r->reader->list_tasks)
			r->reader->list_tasks(r->state, &list);
	task_list_format(&list, answer);
}

static void thrown_release(struct thrown *t)
{
	buf_release(&t->type);
	buf_release(&t->message);
}

static void format_thrown(struct subject *s, enum language language, const struct thrown *t,
			  struct buf *answer)
{
	buf_add_byte(answer, (uint8_t)language);
	message_add_text(answer, span_slice(buf_span(&t->type), 0, NAME_LEN_MAX));
	walk_format_frame(s, &(struct walked_frame){ .place = t->place, .flags = FRAME_EXACT },
			  answer);
	buf_add_le(answer, t->column, 4);
	buf_add_le(answer, t->task_id, 8);
	buf_add_byte(answer, t->place_is_heuristic);
	buf_add_byte(answer, t->message_is_heuristic);
	message_add_text(answer, span_slice(buf_span(&t->message), 0, MESSAGE_LEN_MAX));
}

void runtimes_answer_exception(const struct runtimes *all, const struct walk *w, struct buf *answer)
{
	VEC_EACH(r, &all->open) {
		SCOPED(thrown) thrown = { 0 };
		if (r->reader->find_exception && r->reader->find_exception(r->state, w, &thrown)) {
			format_thrown(all->subject, r->reader->language, &thrown, answer);
			return;
		}
	}
}
