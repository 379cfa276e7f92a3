#include "analysis/examiner/examiner.h"

#include "analysis/sandboxed/serve.h"
#include "base/sys/clock.h"
#include "base/sys/io.h"
#include "bundle/elf/arch.h"

void examiner_release(struct examiner *x)
{
	child_release(&x->child);
	x->has_process = false;
}

void examined_files_release(struct examined_files *files)
{
	VEC_EACH(file, files)
		fd_release(&file->fd);
	VEC_RELEASE(files);
}

void examined_files_add(struct examined_files *files, struct examined_file file)
{
	const int copy = file.fd > 0 ? fcntl(file.fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : 0;

	file.fd = MAX(copy, 0);
	if (!VEC_PUSH(files, ERR_IGNORED, file))
		fd_release(&file.fd);
}

bool examiner_reject(struct examiner *x, struct err *e)
{
	examiner_release(x);
	return err_set(e, EBADMSG, "the examiner's answer makes no sense");
}

static bool ensure_started(struct examiner *x, uint64_t deadline, struct err *e)
{
	return x->child.pid > 0 ||
	       (child_start(&x->child, &(struct child_task){ .run = sandboxed_serve }, e) &&
		outcome_receive(x->child.socket, deadline, NULL, e));
}

static bool send_file(int socket, const struct examined_file *file, uint64_t deadline,
		      struct err *e)
{
	uint8_t message[1 + 2 * sizeof(uint64_t)] = { MESSAGE_FILE };

	store_le(message + 1, file->start, sizeof(uint64_t));
	store_le(message + 1 + sizeof(uint64_t), file->size, sizeof(uint64_t));
	return message_send_by(socket, SPAN_OF_ARRAY(message), file->fd, deadline, e);
}

static bool send_question(int socket, const struct question *q, uint64_t deadline, struct err *e)
{
	SCOPED(buf) message = { 0 };

	if (q->file && !send_file(socket, q->file, deadline, e))
		return false;
	buf_add_byte(&message, (uint8_t)q->kind);
	buf_add(&message, q->body);
	return buf_check(&message, e) &&
	       message_send_by(socket, buf_span(&message), 0, deadline, e);
}

static bool send_page(int socket, uint64_t address, struct budget *budget, struct err *e)
{
	uint8_t page[1 + PAGE_BYTES] = { MESSAGE_PAGE };
	const bool has_page = budget->pages_left > 0 && budget->memory.read &&
			      reader_read(budget->memory, round_down(address, PAGE_BYTES), page + 1,
					  PAGE_BYTES, ERR_IGNORED);

	budget->ran_out_of_pages = budget->ran_out_of_pages || budget->pages_left == 0;
	budget->pages_left -= has_page;
	return message_send_by(socket, SPAN(page, has_page ? sizeof page : 1), 0, budget->deadline,
			       e);
}

static bool send_files(struct examiner *x, struct cursor request, struct budget *budget,
		       struct err *e)
{
	const uint64_t asked_at = clock_now();
	const size_t module = cursor_le32(&request);
	const uint64_t role = cursor_le(&request, 1);
	const uint8_t end = MESSAGE_FILES_END;
	SCOPED(examined_files) files = { 0 };

	if (budget->files.open && role <= FILES_SPLIT && x->file_wait_ns < ALL_FILES_TIMEOUT)
		budget->files.open(budget->files.context, module, (enum file_role)role, &files);
	const uint64_t waited_ns = clock_now() - asked_at;
	budget->deadline =
		add_capped(budget->deadline, x->file_wait_ns < ALL_FILES_TIMEOUT ? waited_ns : 0);
	x->file_wait_ns += waited_ns;
	VEC_EACH(file, &files)
		if (!send_file(x->child.socket, file, budget->deadline, e))
			return false;
	return message_send_by(x->child.socket, SPAN(&end, 1), 0, budget->deadline, e);
}

static bool await_answer(struct examiner *x, size_t answer_max, struct budget *budget,
			 struct buf *answer, struct err *e)
{
	const size_t limit = 1 + MAX(answer_max, sizeof(uint64_t));

	/* A child that never stops asking is always ready, so the clock is read here too. */
	while (!deadline_passed(budget->deadline)) {
		if (!message_receive(x->child.socket, limit, budget->deadline, answer, NULL, e))
			return false;
		struct cursor c = cursor_at(buf_span(answer), 0);
		const uint64_t kind = cursor_le(&c, 1);
		if (kind == MESSAGE_ANSWER) {
			buf_drop_front(answer, 1);
			return true;
		}
		if (kind != MESSAGE_NEED_PAGE && kind != MESSAGE_NEED_FILES)
			return examiner_reject(x, e);
		if (kind == MESSAGE_NEED_PAGE
			    ? !send_page(x->child.socket, cursor_le(&c, 8), budget, e)
			    : !send_files(x, c, budget, e))
			return false;
	}
	return err_set(e, ERR_NO_ANSWER, "a helper process did not answer in time");
}

bool examiner_ask(struct examiner *x, const struct question *q, struct budget *budget,
		  struct buf *answer, struct err *e)
{
	if (ensure_started(x, budget->deadline, e) &&
	    send_question(x->child.socket, q, budget->deadline, e) &&
	    await_answer(x, q->answer_max, budget, answer, e))
		return true;
	x->timeouts += e->code == ERR_NO_ANSWER;
	examiner_release(x);
	return false;
}
