#include "analysis/sandboxed/serve.h"

#include "analysis/sandboxed/function.h"
#include "analysis/sandboxed/heap/heap.h"
#include "analysis/sandboxed/lines.h"
#include "analysis/sandboxed/object.h"
#include "analysis/sandboxed/protocol.h"
#include "analysis/sandboxed/unwind.h"
#include "base/sys/child.h"
#include "base/sys/privilege.h"

#define QUESTION_MAX (256 * MIB)

struct server {
	int socket;
	struct elf_files files; /* for the next question */
	struct subject subject;
	struct runtimes runtimes;
};

static bool work_out_stacks(struct server *s, enum message_kind kind, struct cursor question,
			    struct buf *answer)
{
	switch (kind) {
	case ASK_RUNTIME:
		return runtimes_open(&s->runtimes, question, answer);
	case ASK_STACK:
		unwind_answer(&s->runtimes, question, answer);
		return true;
	case ASK_EXCEPTION:
		unwind_answer_exception(&s->runtimes, question, answer);
		return true;
	case ASK_HEAP:
		return heap_answer(&s->runtimes, question, answer);
	case ASK_TASKS:
		runtimes_answer_tasks(&s->runtimes, cursor_le(&question, 8), answer);
		return true;
	default:
		return false;
	}
}

static bool work_out_with_gaps(struct server *s, enum message_kind kind, struct cursor question,
			       struct buf *answer)
{
	SCOPED(buf) body = { 0 };

	if (!s->subject.arch || !work_out_stacks(s, kind, question, &body))
		return false;
	message_add_text(answer, buf_span(&s->subject.gaps));
	buf_release(&s->subject.gaps);
	buf_add(answer, buf_span(&body));
	return !body.failed;
}

static bool work_out(struct server *s, enum message_kind kind, struct cursor question,
		     struct buf *answer)
{
	Elf *file = elf_files_at(&s->files, 0);

	switch (kind) {
	case ASK_DEBUG_LINKS:
		object_answer_debug_links(file, answer);
		return true;
	case ASK_SYMBOL:
		object_answer_symbol(file, question.rest, answer);
		return true;
	case ASK_FUNCTION:
		function_answer_code(file, cursor_le(&question, 8), answer);
		return true;
	case ASK_RETURN_SITE:
		function_answer_return_site(file, cursor_le(&question, 8), answer);
		return true;
	case ASK_SPLIT_UNITS:
		split_answer_units(file, answer);
		return true;
	case ASK_LOAD_PROCESS:
		runtimes_release(&s->runtimes);
		return subject_load(&s->subject, question);
	case ASK_LINES:
		return lines_answer(&s->subject, question, answer);
	default:
		return work_out_with_gaps(s, kind, question, answer);
	}
}

/* False ends the examiner, which is how the parent hears of any failure. */
static bool handle_message(struct server *s)
{
	SCOPED(buf) message = { 0 };
	SCOPED(buf) answer = { 0 };
	int fd = 0;

	if (!message_receive(s->socket, QUESTION_MAX, UNLIMITED, &message, &fd, ERR_IGNORED))
		return false;
	struct cursor body = cursor_at(buf_span(&message), 0);
	const enum message_kind kind = (enum message_kind)cursor_le(&body, 1);
	if (kind == MESSAGE_FILE)
		return elf_files_add(&s->files, fd, body);

	buf_add_byte(&answer, MESSAGE_ANSWER);
	if (!work_out(s, kind, body, &answer) || answer.failed)
		return false;
	elf_files_release(&s->files);
	return message_send(s->socket, buf_span(&answer), 0, ERR_IGNORED);
}

void sandboxed_serve(int socket, void *unused)
{
	(void)unused;
	struct server *s = calloc(1, sizeof *s); /* the exit frees it */
	struct err e;
	const bool is_ready = (s || err_memory(&e)) && sandbox_enter(&e);

	outcome_send(socket, is_ready ? NULL : &e, 0);
	if (!is_ready)
		return;
	s->socket = s->subject.pages.socket = socket;
	s->runtimes.subject = &s->subject;
	elf_version(EV_CURRENT);
	while (handle_message(s))
		continue;
}
