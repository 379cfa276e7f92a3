#include "analyst/unwind_again.h"

#include "analysis/stack/unwinding.h"
#include "analyst/symbols/debuginfod.h"
#include "base/sys/clock.h"
#include "bundle/elf/core.h"
#include "bundle/elf/notes.h"

#define UNWIND_TIME (60 * SECOND)
#define PAGES_MAX (GIB / PAGE_BYTES)

/* It points into itself, so it must not be moved. */
struct stored_core {
	struct part_file file;
	struct core_layout layout;
	struct core_notes notes;
	struct core_memory memory;
};

static void stored_core_release(struct stored_core *c)
{
	core_notes_release(&c->notes);
	core_layout_release(&c->layout);
	part_file_release(&c->file);
}

static bool open_core(struct reading *r, struct stored_core *c, struct err *e)
{
	struct part *part = NULL;

	if (!reading_core(r, &part, e) || !part_file_open(part, "core", &c->file, e))
		return false;
	c->memory = (struct core_memory){ &c->layout, part_file_reader(&c->file) };
	return core_read_layout(c->memory.file, &c->layout, e) &&
	       c->layout.notes.stored < r->spare_memory / 4 &&
	       reader_add(c->memory.file, c->layout.notes.offset, c->layout.notes.stored,
			  &c->notes.bytes, e) &&
	       core_notes_parse(&c->notes, c->layout.arch, e);
}

static int by_start(const void *a, const void *b)
{
	return compare_u64(((const struct address_range *)a)->start,
			   ((const struct address_range *)b)->start);
}

/* gcore has no segment for what it leaves to a file, such as code. */
static bool list_code(const struct stored_core *c, struct examined_process *p, struct err *e)
{
	VEC_EACH(s, &c->layout.loads)
		if (s->flags & PF_X &&
		    !VEC_PUSH(&p->code, e,
			      (struct address_range){ s->address, s->address + s->size }))
			return false;
	VEC_EACH(file, &c->notes.files) {
		const struct segment *s = VEC_FLOOR(&c->layout.loads, address, file->start);
		if ((!s || s->address != file->start) &&
		    !VEC_PUSH(&p->code, e, (struct address_range){ file->start, file->end }))
			return false;
	}
	VEC_SORT(&p->code, by_start);
	return true;
}

/* How many steps out of a module's code were made without its unwind tables. */
static size_t count_guesses(const struct frames *frames)
{
	size_t count = 0;

	for (size_t i = 1; i < frames->len; i++)
		count += frames->items[i].guessed && frames->items[i - 1].module;
	return count;
}

static bool is_in_doubt(const struct thread *t)
{
	return t->frames.len > 0 && (!t->stack_complete.value || count_guesses(&t->frames) > 0);
}

static bool may_get_further(const struct module_files *f)
{
	const struct evidence *ev = f->evidence;
	bool has_more = f->supplied.paths->len > 0 || debuginfod_is_set() ||
			number_or(ev->capture.examiner, 0) < EXAMINER_VERSION;
	bool has_doubt = false;

	VEC_EACH(gap, &ev->gaps)
		has_more = has_more || gap->subject == GAP_STACKS;
	VEC_EACH(thread, &ev->threads)
		has_doubt = has_doubt || is_in_doubt(thread);
	return has_more && has_doubt;
}

/* Frames that the host has found are given up only if it guessed them. */
static bool is_better(const struct frames *frames, bool is_complete, const struct thread *than)
{
	const bool has_fewer_guesses = count_guesses(frames) < count_guesses(&than->frames);

	if (than->stack_complete.value && !is_complete)
		return false;
	return frames->len > than->frames.len ||
	       (has_fewer_guesses && (is_complete || frames->len == than->frames.len));
}

/* The perf map that named them was on the host. */
static void copy_jit_names(struct frames *to, const struct frames *from)
{
	VEC_EACH(frame, to)
		VEC_EACH(old, from)
			if (old->jit && !frame->module && old->pc.value == frame->pc.value) {
				frame->function = old->function;
				frame->jit = true;
			}
}

static void unwind_thread(struct unwinding *u, const struct core_thread *noted,
			  struct thread *thread)
{
	const bool is_first = thread == u->evidence->threads.items;

	unwinding_next(u,
		       &(struct stack_start){ u->process->arch, &noted->registers,
					      is_first ? STACK_OF_FIRST_THREAD : STACK_OF_THREAD });
	struct frames frames = unwinding_frames(u, SIZE_MAX);
	if (!is_better(&frames, !u->stack.is_cut, thread))
		return;
	copy_jit_names(&frames, &thread->frames);
	thread->frames = frames;
	thread->stack_complete = flag_of(!u->stack.is_cut);
}

void unwind_again(struct module_files *files, struct examiner *x)
{
	struct evidence *ev = files->evidence;
	SCOPED(stored_core) core = { 0 };

	if (!may_get_further(files) || !open_core(files->reading, &core, ERR_IGNORED) ||
	    !list_code(&core, &files->process, ERR_IGNORED))
		return;
	files->process.arch = core.layout.arch;
	SCOPED(unwinding) u = { x,
				&files->process,
				ev,
				GAP_STACKS,
				{ deadline_in(UNWIND_TIME), core_memory_reader(&core.memory),
				  PAGES_MAX } };
	unwinding_begin(&u);
	/* The evidence has the threads in the order of the notes. */
	for (size_t n = 0; n < MIN(ev->threads.len, core.notes.threads.len); n++) {
		struct thread *thread = &ev->threads.items[n];
		if (is_in_doubt(thread) && number_or(thread->ns_tid, thread->tid) ==
						   (uint32_t)core.notes.threads.items[n].tid)
			unwind_thread(&u, &core.notes.threads.items[n], thread);
	}
}
