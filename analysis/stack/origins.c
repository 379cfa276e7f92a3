#include "analysis/stack/origins.h"

#include "analysis/stack/frame_text.h"
#include "analysis/stack/own_frames.h"
#include "bundle/evidence/schema.h"

/* "worker-12" and "worker-13" are both "worker-N". */
static void add_without_numbers(struct buf *out, struct span text)
{
	for (size_t n = 0; n < text.len; n++) {
		const bool is_digit = span_only(span_slice(text, n, 1), "0123456789");
		if (!is_digit)
			buf_add(out, span_slice(text, n, 1));
		else if (!span_only(span_slice(text, n + 1, 1), "0123456789"))
			buf_add_byte(out, 'N');
	}
}

static uint64_t port_of(const char *address)
{
	struct span rest = span_of(address);
	uint64_t port = 0;

	return span_to_u64(span_cut_last(&rest, ':'), 10, &port) ? port : UINT64_MAX;
}

static void add_socket(struct buf *out, const struct descriptor *d,
		       const struct process_info *process)
{
	bool is_accepted = false;

	VEC_EACH(other, &process->fds)
		if (other->state == SOCKET_LISTEN && d->remote &&
		    port_of(other->local) == port_of(d->local)) {
			is_accepted = true;
			break;
		}
	buf_printf(out, "%s sockets", text_or(d->protocol, "other"));
	if (is_accepted || (d->local && !d->remote))
		buf_printf(out, " on %s", text_or(d->local, "?"));
	else if (d->remote)
		buf_printf(out, " to %s", d->remote);
	if (d->state == SOCKET_CLOSE_WAIT)
		buf_add_text(out, ", which the peer has closed (close-wait)");
}

void descriptor_add_class(struct buf *out, const struct descriptor *d,
			  const struct process_info *process)
{
	struct span folder = span_of(d->target);
	const struct span name = span_cut_last(&folder, '/');

	if (d->kind == DESCRIPTOR_SOCKET) {
		add_socket(out, d, process);
	} else if (d->kind == DESCRIPTOR_PIPE) {
		buf_add_text(out, "pipes");
	} else if (d->kind == DESCRIPTOR_FILE) {
		buf_printf(out, "%.*s/", SPAN_ARG(folder));
		add_without_numbers(out, name);
	} else {
		buf_add_text(out, text_or(d->target, "?"));
	}
}

/* The compiler's own functions for a lambda or a closure say less than the next. */
static const struct frame *first_function(const struct frames *frames)
{
	const struct frame *first = NULL;

	if (!frames->items)
		return NULL;
	for (size_t n = 0; n < frames->len; n++)
		if (frame_is_own(frames, n) &&
		    (!first || !span_has(span_of(frames->items[n].function), "lambda")))
			first = &frames->items[n];
	if (first)
		return first;
	for (size_t n = frames->len; n > 1; n--)
		if (frames->items[n - 2].language != LANGUAGE_NATIVE &&
		    frames->items[n - 1].language != LANGUAGE_NATIVE)
			return &frames->items[n - 2];
	return NULL;
}

void thread_add_class(struct buf *out, const struct thread *thread)
{
	const struct frame *first = first_function(&thread->frames);

	add_without_numbers(out, span_of(text_or(thread_name(thread), "?")));
	if (first) {
		buf_add_text(out, ", started with ");
		frame_text(out, first, FRAME_NAME);
	}
}

void task_add_class(struct buf *out, const struct task *task)
{
	const struct frame *place = frame_at(&task->frames, frames_first_own(&task->frames));

	buf_add_text(out, text_or(task->state, "?"));
	if (place) {
		buf_add_text(out, " in ");
		frame_text(out, place, FRAME_BRIEF);
	}
	if (task->created_by.function) {
		buf_add_text(out, ", created by ");
		frame_text(out, &task->created_by, FRAME_BRIEF);
	}
}
