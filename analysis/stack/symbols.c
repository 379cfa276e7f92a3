#include "analysis/stack/symbols.h"

#include <sys/mman.h>

#include "analysis/stack/debug_search.h"
#include "base/data/index.h"
#include "base/sys/io.h"
#include "bundle/part/extract.h"

enum { MODULES_READ_MAX = 256 };

/* The distinct instructions that the frames name in one module. */
struct module_lookups {
	struct index by_offset;
	VEC(struct line_lookup) lookups;
};

struct lookups {
	struct index by_start;
	VEC(struct module_lookups) modules;
};

static void lookups_release(struct lookups *all)
{
	VEC_EACH(m, &all->modules) {
		index_release(&m->by_offset);
		VEC_RELEASE(&m->lookups);
	}
	VEC_RELEASE(&all->modules);
	index_release(&all->by_start);
}

/* The frame's lookup, which is added if it is new. NULL for a frame that is in no module. */
static struct line_lookup *lookup_for(struct lookups *all, const struct frame *frame)
{
	const uint64_t start = frame->pc.value - frame->offset.value;
	/* A return address is one past its call, which may be the last instruction of a line. */
	const uint64_t offset = subtract_capped(frame->offset.value, !frame->exact);
	struct module_lookups *m =
		frame->pc.is_known && frame->offset.is_known
			? INDEX_ENTRY(&all->by_start, &all->modules, INDEX_KEY(start))
			: NULL;
	struct line_lookup *lookup =
		m ? INDEX_ENTRY(&m->by_offset, &m->lookups, INDEX_KEY(offset)) : NULL;

	if (lookup)
		lookup->offset = offset;
	return lookup;
}

static void line_files_release(struct line_files *f)
{
	fd_release(&f->binary.fd);
	fd_release(&f->debug.fd);
	fd_release(&f->shared_debug.fd);
}

/* Decodes a file of the binaries part into memory. One that is not there stays absent. */
static bool extract(const struct symbol_sources *sources, const char *name,
		    struct examined_file *out, struct err *e)
{
	const struct part_item *item =
		sources->binaries && name ? part_find(sources->binaries, name) : NULL;
	SCOPED(part_file) file = { 0 };

	if (!item || item->size > sources->file_max_bytes)
		return true;
	SCOPED_FD int fd = memfd_create("binary", MFD_CLOEXEC);
	if (fd < 0)
		return err_errno(e, "cannot make a file in memory");
	if (!part_file_open(sources->binaries, name, &file, e) || !part_file_extract(&file, fd, e))
		return false;
	*out = (struct examined_file){ TAKE(fd), file.entry.size };
	return true;
}

static bool gather_files(struct examiner *x, const struct module_info *module,
			 const struct symbol_sources *sources, struct line_files *f, struct err *e)
{
	struct debug_links links = { 0 };

	if (!extract(sources, module->file, &f->binary, e) ||
	    !extract(sources, module->debug_file, &f->debug, e) ||
	    !extract(sources, module->shared_debug_file, &f->shared_debug, e))
		return false;
	if (f->binary.fd > 0)
		ignore_result(examiner_read_debug_links(x, f->binary, &links, ERR_IGNORED));
	if (!links.has_dwarf && f->debug.fd <= 0)
		debug_search(x, text_or(module->build_id, ""), links.name, sources->debug_dirs,
			     &f->debug);
	if (f->debug.fd > 0)
		ignore_result(examiner_read_debug_links(x, f->debug, &links, ERR_IGNORED));
	if (f->shared_debug.fd <= 0)
		debug_search(x, links.shared_id.hex, path_name(links.shared_path),
			     sources->debug_dirs, &f->shared_debug);
	return true;
}

/* Returns whether any instruction has a place. A file that defeats libdw costs only its own. */
static bool find_places(struct examiner *x, const struct line_files *files,
			struct module_lookups *m, struct arena *arena)
{
	bool has_any = false;

	if (files->binary.fd > 0 || files->debug.fd > 0)
		ignore_result(examiner_find_lines(x, files, m->lookups.items, m->lookups.len, arena,
						  ERR_IGNORED));
	VEC_EACH(lookup, &m->lookups)
		has_any = has_any || lookup->places.len > 0;
	return has_any;
}

static bool resolve_modules(struct evidence *ev, struct lookups *all,
			    const struct symbol_sources *sources, struct err *e)
{
	SCOPED(examiner) examiner = { 0 };
	size_t modules_read = 0, place = 0;

	VEC_EACH(module, &ev->modules) {
		SCOPED(line_files) files = { 0 };
		if (!module->start.is_known ||
		    !index_find(&all->by_start, INDEX_KEY(module->start.value), &place) ||
		    place >= all->modules.len || modules_read++ >= MODULES_READ_MAX)
			continue;
		if (gather_files(&examiner, module, sources, &files, e))
			module->has_debug_info = flag_of(find_places(
				&examiner, &files, &all->modules.items[place], &ev->arena));
		else if (e->code == ERR_DAMAGED)
			return false;
	}
	return true;
}

/* The frame for the `n`th of the functions at the pc of `native`. */
static struct frame frame_at_place(struct frame native, const struct line_lookup *lookup, size_t n)
{
	const struct source_place *place = &lookup->places.items[n];
	struct frame frame = native;

	if (n + 1 < lookup->places.len) {
		frame.inlined = true;
		frame.function = NULL;
	}
	/* What marks the start of a frame belongs to the first of those that it turns into. */
	if (n > 0) {
		frame.interrupted = frame.after_gap = false;
		frame.recursion = (struct recursion){ 0 };
	}
	/* A symbol has its namespaces, where DWARF may have only the bare name. */
	if (place->function && !span_has(span_of(frame.function), "::"))
		frame.function = place->function;
	if (place->file) {
		frame.file = place->file;
		frame.line = number_of(place->line);
	}
	return frame;
}

static void expand(struct frames *frames, struct lookups *all, struct arena *arena)
{
	struct frames expanded = { .is_known = frames->is_known };

	VEC_EACH(frame, frames) {
		const struct line_lookup *lookup = lookup_for(all, frame);
		if (!lookup || lookup->places.len == 0)
			LIST_PUSH(arena, &expanded, *frame);
		for (size_t n = 0; lookup && n < lookup->places.len; n++)
			LIST_PUSH(arena, &expanded, frame_at_place(*frame, lookup, n));
	}
	*frames = expanded;
}

bool symbols_add(struct evidence *ev, const struct symbol_sources *sources, struct err *e)
{
	SCOPED(lookups) all = { 0 };
	struct frames *frames = NULL;

	for (size_t n = 0; (frames = evidence_stack(ev, n)); n++)
		VEC_EACH(frame, frames)
			lookup_for(&all, frame);
	if (!resolve_modules(ev, &all, sources, e))
		return false;
	for (size_t n = 0; (frames = evidence_stack(ev, n)); n++)
		expand(frames, &all, &ev->arena);
	return arena_check(&ev->arena, e);
}
