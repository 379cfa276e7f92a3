#include "collector/pipeline/image.h"

#include <fcntl.h>

#include "capture/memory/stacks.h"
#include "capture/modules/choose.h"
#include "capture/modules/find.h"
#include "capture/modules/loader.h"
#include "capture/survey/locks.h"
#include "capture/trace/registers.h"

#define LOCK_PAGES_MAX (4 * MIB)
/* Where the stage has all the stacks already, only so many are saved beside it. */
enum { STACKS_BESIDE_STAGE = 1024 };

void image_release(struct image *i)
{
	class_archives_release(&i->class_archives);
	modules_release(&i->modules);
	saved_pages_release(&i->followed);
	saved_pages_release(&i->saved);
	mappings_release(&i->mappings);
	core_notes_release(&i->notes);
	*i = (struct image){ 0 };
}

bool image_parse_notes(struct image *i, const struct arch *arch, struct err *e)
{
	struct buf bytes = TAKE(i->notes.bytes);

	core_notes_release(&i->notes);
	i->notes.bytes = bytes;
	i->arch =
		buf_check(&i->notes.bytes, e) && core_notes_parse(&i->notes, arch, e) ? arch : NULL;
	return i->arch != NULL;
}

bool image_make_notes(struct image *i, const struct hold_method *held, const struct process *p,
		      const struct evidence *ev, struct err *e)
{
	SCOPED(buf) registers = TAKE(*held->registers);
	const struct arch *arch = NULL;

	buf_release(&i->notes.bytes);
	return registers_make_notes(buf_span(&registers), p, ev, held->siginfo, &i->notes.bytes,
				    &arch, e) &&
	       image_parse_notes(i, arch, e);
}

bool image_add_file_note(struct image *i, struct err *e)
{
	SCOPED(core_files) files = { 0 };

	VEC_EACH(m, &i->mappings)
		if (m->path[0] == '/' &&
		    !VEC_PUSH(&files, e,
			      (struct core_file){ m->start, m->end, m->offset, span_of(m->path) }))
			return false;
	note_format_files(&i->notes.bytes, i->arch, &files);
	return image_parse_notes(i, i->arch, e);
}

bool image_maps_all_threads(const struct image *i)
{
	VEC_EACH(thread, &i->notes.threads)
		if (!mappings_find(&i->mappings, thread->registers.slots[i->arch->sp_slot]) ||
		    !mappings_find(&i->mappings, thread->registers.slots[i->arch->pc_slot]))
			return false;
	return true;
}

/* Reading a lock through the saved pages is what saves it. */
static void save_locks(struct image *i)
{
	i->saved.limit += MIN(i->notes.threads.len * PAGE_BYTES, LOCK_PAGES_MAX);
	VEC_EACH(thread, &i->notes.threads)
		lock_wait_of(i->arch, &i->notes, thread, saved_pages_reader(&i->saved));
}

void image_save_stacks(struct image *i, struct reader memory, const struct hold *hold)
{
	const size_t most = hold && hold->method.is_on_stage ? STACKS_BESIDE_STAGE : SIZE_MAX;

	i->saved.source = memory;
	stacks_copy(&i->saved, &i->mappings, i->arch, &i->notes, most);
	i->has_first_stacks_only = i->notes.threads.len > most;
	i->has_stacks = !hold_has_lapsed(hold);
	if (!i->has_stacks) {
		saved_pages_release(&i->saved);
		return;
	}
	/* The rest is worth having only if it is of the same instant as the stacks. */
	const size_t stack_bytes = i->saved.bytes.len;
	save_locks(i);
	stacks_copy_data(&i->saved, &i->mappings);
	if (hold_has_lapsed(hold))
		saved_pages_truncate(&i->saved, stack_bytes);
}

void image_save_other_stacks(struct image *i)
{
	if (i->saved.source.read && TAKE(i->has_first_stacks_only))
		stacks_copy(&i->saved, &i->mappings, i->arch, &i->notes, SIZE_MAX);
}

void image_find_modules(struct image *i, struct span auxv, size_t word, struct evidence *ev)
{
	struct err e;

	i->modules.mappings = &i->mappings;
	i->modules.word = word;
	stacks_copy_headers(&i->saved, &i->mappings);
	if (!modules_find(&i->modules, auxv, &i->saved, &e))
		evidence_gap(ev, GAP_MODULES, "%s", e.text);
	modules_choose(&i->modules, i->arch, &i->notes, &i->saved, ev);
}

/* Where memory has no ELF headers, only the program's file shows the way to the loader's list. */
static void find_loader_list(struct image *i, struct evidence *ev)
{
	struct modules *all = &i->modules;

	if (all->has_loader_list || !all->exe || all->exe->is_placed)
		return;
	if (module_open(all, all->exe, &i->saved, ev))
		modules_read_loader_list(all, saved_pages_reader(&i->saved));
}

void image_pin_modules(struct image *i, const struct process *p, int dir, struct evidence *ev)
{
	modules_pin(&i->modules, p, dir);
	find_loader_list(i, ev);
}

void image_locate_modules(struct image *i, const struct core_origin *origin, struct evidence *ev)
{
	struct modules *all = &i->modules;
	const struct core_process *p = &i->notes.process;

	all->helper.ids = origin->has_owner ? origin->owner
					    : (struct credentials){ .uid = p->uid, .gid = p->gid };
	ignore_result(io_open(AT_FDCWD, text_or(origin->sysroot, "/"), O_PATH | O_DIRECTORY,
			      &all->root, ERR_IGNORED));
	if (origin->exe && all->exe)
		ignore_result(
			io_open(AT_FDCWD, origin->exe, O_PATH, &all->exe->handle, ERR_IGNORED));
	find_loader_list(i, ev);
}
