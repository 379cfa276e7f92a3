#include "collector/entry/exits.h"

#include "analysis/printed/death.h"
#include "capture/logs/logs.h"

#define MAPS_MAX (4 * MIB)

void exit_judge_release(struct exit_judge *j)
{
	arena_release(&j->arena);
}

void exit_judge_begin(struct exit_judge *j)
{
	if (io_identify(STDERR_FILENO, "", &j->judged_file, ERR_IGNORED))
		j->judged_len = j->judged_file.size;
}

/*
 * A process that merely prints another's report has not crashed, so the runtime must be there, and
 * must end with this status. These signs cost two reads of /proc.
 */
static bool may_have_reported(const struct process *p, struct span maps, int status,
			      enum language language)
{
	switch (language) {
	case LANGUAGE_NATIVE: /* a sanitizer's shadow memory is larger than any real one */
		return process_status(p, "VmSize:") > GIB || span_has(maps, "san.so");
	case LANGUAGE_PYTHON:
		return status == 1 && span_has(maps, "python");
	case LANGUAGE_GO:
		return status == 2 && process_handles_most_signals(p);
	case LANGUAGE_JAVA:
		return (status == 1 || status == 3) && span_has(maps, "/libjvm.so");
	case LANGUAGE_JAVASCRIPT:
		return span_has(maps, "node");
	case LANGUAGE_RUST:
		return status == 101;
	default:
		return false;
	}
}

static bool leads_to_tee(const struct tee *tee, struct file_id id)
{
	return tee->socket > 0 && id.device == tee->device && id.inode == tee->inode;
}

/* Returns the length of all that was written to the stream. */
static uint64_t read_output(const struct tee *tee, const struct process *p, struct file_id id,
			    struct buf *tail)
{
	SCOPED(logs) logs = { 0 };

	if (leads_to_tee(tee, id))
		return tee_read(tee, tail);
	logs_pin(&logs, p);
	return logs_read_stderr(&logs, TEE_TAIL_MAX, tail);
}

bool exit_is_declared(struct exit_judge *j, const struct tee *tee, pid_t tid, int status)
{
	SCOPED(process) p = { 0 };
	SCOPED(buf) maps = { 0 };
	SCOPED(buf) tail = { 0 };
	struct file_id id;
	uint64_t total = 0;

	arena_release(&j->arena);
	j->printed = (struct exception){ 0 };
	if (!process_open(&p, tid, ERR_IGNORED) || !io_identify(p.dir, "fd/2", &id, ERR_IGNORED))
		return false;
	ignore_result(io_read_file(p.dir, "maps", MAPS_MAX, &maps, ERR_IGNORED));
	for (enum language language = 0; language < LANGUAGE_COUNT; language++) {
		if (!may_have_reported(&p, buf_span(&maps), status, language))
			continue;
		total = total > 0 ? total : read_output(tee, &p, id, &tail);
		const bool has_old = file_id_equal(id, j->judged_file) && j->judged_len <= total;
		const uint64_t new_len = has_old ? total - j->judged_len : total;
		const struct span text =
			span_from(buf_span(&tail), subtract_capped(tail.len, new_len));
		if (printed_death_parse(text, language, &j->arena, &j->printed)) {
			j->judged_file = id;
			j->judged_len = total;
			return true;
		}
	}
	return false;
}

void exit_describe(const struct exit_judge *j, int status, struct evidence *ev)
{
	ev->exit.status = number_of((uint64_t)status);
	ev->exception = j->printed;
	ev->exception.message = NULL;
	if (j->printed.message)
		evidence_attach(ev, PART_MEMORY, MESSAGE_NAME, span_of(j->printed.message));
}

void exit_attach_output(const struct tee *tee, const struct process *p, struct evidence *ev)
{
	SCOPED(buf) tail = { 0 };
	struct file_id id;

	if (io_identify(p->dir, "fd/2", &id, ERR_IGNORED) && leads_to_tee(tee, id) &&
	    tee_read(tee, &tail) > 0)
		logs_add(ev, "stderr", "the end of the command's stderr", buf_span(&tail));
}
