#include "capture/trace/registers.h"

#include "capture/trace/continuation.h"
#include "capture/trace/extended_registers.h"
#include "capture/trace/peek.h"
#include "capture/trace/register_set.h"

static void add_sized(struct buf *records, const struct buf *bytes)
{
	buf_add_le(records, bytes->len, 4);
	buf_add(records, buf_span(bytes));
}

/* A thread that is completing a call for us is shown where the program made that call. */
static void hide_continuation(pid_t tid, struct buf *general)
{
	const struct arch *arch = arch_of_register_size(general->len);
	struct registers registers = { 0 };

	memcpy(&registers, general->data, general->len);
	struct returning_call c = { .pc = registers.slots[arch->pc_slot],
				    .sp = registers.slots[arch->sp_slot] };
	if (arch != arch_native() || !continuation_find_original(peek_reader(&tid), &c))
		return;
	call_set_registers(&c, &registers);
	memcpy(general->data, &registers, general->len);
}

static void read_thread(const struct tracee *t, struct buf *records)
{
	SCOPED(buf) general = { 0 };
	SCOPED(buf) extended = { 0 };
	if (t->state == TRACEE_STOPPED &&
	    register_set_read(t->tid, NT_PRSTATUS, sizeof(struct registers), &general) &&
	    arch_of_register_size(general.len)) {
		hide_continuation(t->tid, &general);
		registers_add_extended(t->tid, arch_of_register_size(general.len), &extended);
		buf_add_le(records, (uint32_t)t->tid, 4);
		add_sized(records, &general);
		add_sized(records, &extended);
	}
	records->failed = records->failed || general.failed || extended.failed;
}

void registers_read_all(const struct stop *s, pid_t first, struct buf *records)
{
	VEC_EACH(t, &s->threads)
		if (t->tid == first)
			read_thread(t, records);
	VEC_EACH(t, &s->threads)
		if (t->tid != first)
			read_thread(t, records);
}

/* The thread's id in its own PID namespace, which is the id that its memory holds. */
static pid_t inner_id(const struct process *p, pid_t tid)
{
	SCOPED(buf) status = { 0 };
	if (!span_has(span_field(buf_span(&p->status), "NSpid:"), "\t") ||
	    !io_read_file(p->dir, path_format("task/%d/status", tid).text, STATUS_MAX, &status,
			  ERR_IGNORED))
		return tid;
	return (pid_t)status_last(buf_span(&status), "NSpid:");
}

bool registers_make_notes(struct span records, const struct process *p, const struct evidence *ev,
			  struct span siginfo, struct buf *notes, const struct arch **arch,
			  struct err *e)
{
	const struct span status = buf_span(&p->status);

	const struct core_process who = {
		.pid = (pid_t)status_last(status, "NStgid:"),
		.parent = (pid_t)status_first(status, "PPid:"),
		.group = (pid_t)status_last(status, "NSpgid:"),
		.session = (pid_t)status_last(status, "NSsid:"),
		.uid = p->uids[ID_REAL],
		.gid = p->gids[ID_REAL],
		.name = span_of(ev->process.comm),
		.arguments = evidence_file(ev, "proc/cmdline"),
	};
	*arch = NULL;
	for (struct cursor c = cursor_at(records, 0); c.rest.len > 0 && !c.overrun;) {
		const pid_t tid = (pid_t)cursor_le32(&c);
		const struct span general = cursor_take(&c, cursor_le32(&c));
		const struct span extended = cursor_take(&c, cursor_le32(&c));
		const bool is_first = !*arch;
		*arch = is_first ? arch_of_register_size(general.len) : *arch;
		if (!*arch || arch_of_register_size(general.len) != *arch)
			continue;
		note_format_thread(notes, *arch, &who, inner_id(p, tid),
				   (int)span_le(siginfo, 0, 4), general);
		if (is_first) {
			note_format_process(notes, *arch, &who);
			if (siginfo.len > 0)
				note_format_signal(notes, *arch, siginfo);
			elf_format_note(notes, "CORE", NT_AUXV, evidence_file(ev, "proc/auxv"));
		}
		buf_add(notes, extended);
	}
	return (*arch || err_set(e, EAGAIN, "none of its threads could be stopped")) &&
	       buf_check(notes, e);
}
