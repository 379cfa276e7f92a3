#include "collector/pipeline/death.h"

#include <fcntl.h>
#include <signal.h>

#include "analysis/examiner/objects.h"
#include "capture/survey/signal.h"
#include "collector/pipeline/debug_files.h"

enum { ABORT_MESSAGE_MAX = 1024 };

/* A static program has the C library in itself. */
static struct module *find_libc(const struct modules *all)
{
	struct module *libc = all->exe;

	VEC_EACH(m, all)
		if (span_starts(span_of(path_name(m->path)), "libc.so") ||
		    span_starts(span_of(path_name(m->path)), "libc-2"))
			libc = m;
	return libc;
}

/* glibc maps pages for the message, and begins them with their size. A stray pointer does not. */
static bool is_message_block(struct reader memory, uint64_t block)
{
	uint64_t size = 0;

	return block % PAGE_BYTES == 0 && reader_le(memory, block, 4, &size) && size > 0 &&
	       size % PAGE_BYTES == 0 && size <= MIB;
}

void death_read_abort_message(struct evidence *ev, struct image *i, struct examiner *x)
{
	struct module *libc = find_libc(&i->modules);
	const struct reader memory = saved_pages_reader(&i->saved);
	uint64_t offset = 0, block = 0;
	SCOPED(buf) text = { 0 };

	if (i->notes.signal.number != SIGABRT || !libc ||
	    !module_open(&i->modules, libc, &i->saved, ev) ||
	    !examiner_find_symbol(x, examined_file_of(&libc->file), "__abort_msg", &offset,
				  ERR_IGNORED) ||
	    !reader_le(memory, libc->start + offset, i->arch->word, &block) ||
	    !is_message_block(memory, block))
		return;
	/* The start of a message that is too long, or cut off, is still worth having. */
	ignore_result(reader_add_string(memory, block + 4, ABORT_MESSAGE_MAX, &text));
	ev->signal.abort_message = arena_text(&ev->arena, span_trim(buf_span(&text)));
}

void death_name_sender(struct evidence *ev, const struct core_signal *s)
{
	/* The sender's id is of the process's own namespace, so that must be ours too. */
	const bool shares_our_namespace = ev->process.ns_pids.len == 1;
	SCOPED(buf) name = { 0 };

	if (s->has_code && s->code <= 0 && s->sender > 0 && shares_our_namespace &&
	    io_read_file(AT_FDCWD, path_format("/proc/%d/comm", s->sender).text, KIB, &name,
			 ERR_IGNORED))
		ev->signal.sender_name = arena_text(&ev->arena, span_trim(buf_span(&name)));
}

void death_describe(struct evidence *ev, const struct image *i, const struct handled_fault *handled)
{
	const uint64_t *slots = i->notes.threads.items[0].registers.slots;
	struct signal_info *signal = &ev->signal;

	signal_describe(signal, &i->notes.signal,
			(struct fault_place){ &i->mappings, slots[i->arch->pc_slot],
					      slots[i->arch->sp_slot] },
			&ev->arena);
	if (ev->threads.len > 0)
		signal->tid = number_of(ev->threads.items[0].tid);
	const int cause = handled->signal != 0 ? handled->signal : i->notes.signal.number;
	const bool is_fault = handled->signal != 0 || i->notes.signal.code > 0;
	if (is_fault && cause == SIGILL)
		signal->instruction = handled->instruction;
	if (is_fault && (cause == SIGSEGV || cause == SIGBUS))
		signal->pointer = handled->pointer;
	if (is_fault && (cause == SIGSYS || cause == SIGKILL))
		signal->syscall = evidence_text(
			ev, arch_syscall_name(i->arch, slots[i->arch->syscall_slot]).text);
	/* A fault inside a handler is the cause itself; only a raised signal stands for another. */
	if (handled->signal == 0 || i->notes.signal.code > 0)
		return;
	signal->original = fault_of_signal(handled->signal, &ev->arena);
	if (handled->has_address)
		fault_describe_address(
			&signal->original, handled->address,
			(struct fault_place){ &i->mappings, handled->pc, handled->sp }, &ev->arena);
}
