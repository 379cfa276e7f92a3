#include "capture/modules/find.h"

#include "bundle/elf/link_map.h"
#include "capture/modules/loader.h"
#include "capture/modules/place.h"

/* The modules that may begin inside a file, and those whose headers may have been moved. */
enum { INNER_MODULES_MAX = 256, MOVED_HEADERS_MAX = 256 };

/* `file` may be NULL. */
static struct module module_of(const struct mapping *file)
{
	if (!file)
		return (struct module){ 0 };
	return (struct module){ .anchor = file->start,
				.device = file->device,
				.inode = file->inode,
				.deleted = file->flags & MAPPING_DELETED,
				.in_memory = path_is_in_memory(file->path) };
}

/* Keeps the modules in order. Most come in order, so little is moved. */
static bool add(struct modules *all, struct module m, const char *path, struct err *e)
{
	const struct module *before = VEC_FLOOR(all, first, m.first);
	const size_t place = before ? (size_t)(before - all->items) + 1 : 0;
	SCOPED_FREE char *copy = strdup(path);

	if (all->len == MODULES_MAX)
		return err_set(e, E2BIG, "only the first %d are listed", MODULES_MAX);
	if (!copy || !VEC_PUSH(all, e, m))
		return err_memory(e);
	memmove(&all->items[place + 1], &all->items[place], (all->len - 1 - place) * sizeof m);
	m.path = TAKE(copy);
	all->items[place] = m;
	return true;
}

/* Adds the module whose ELF header is at `address`, if one was loaded there. */
static bool add_by_header(struct modules *all, uint64_t address, struct saved_pages *memory,
			  struct err *e)
{
	struct window window = { saved_pages_reader(memory), address };
	SCOPED(elf_layout) layout = { 0 };
	uint64_t header_at = 0;

	if (!elf_layout_read(reader_of_window(&window), &layout, ERR_IGNORED) ||
	    !elf_layout_locate(&layout, 0, &header_at) || header_at > address)
		return true;
	const struct placement p = { &layout, address - header_at };
	const struct mapping *file = placement_find_file(p, all->mappings);
	struct module m = module_of(file);
	m.first = p.start;
	if (!module_place(&m, p, all->mappings))
		return true;
	ignore_result(build_id_read(reader_of_window(&window), &m.build_id, ERR_IGNORED));
	m.version = package_version_read(reader_of_window(&window));
	return add(all, m, file ? file->path : "", e);
}

static bool add_vdso(struct modules *all, const struct mapping *mapping, struct saved_pages *memory,
		     struct err *e)
{
	struct window window = { saved_pages_reader(memory), mapping->start };
	struct module m = { mapping->start, mapping->end, mapping->start, .is_vdso = true,
			    .is_placed = true };

	ignore_result(build_id_read(reader_of_window(&window), &m.build_id, ERR_IGNORED));
	return add(all, m, mapping->path, e);
}

/* A mapping of another file is a module's only if a segment was moved there. */
static bool is_explained(const struct modules *all, const struct mapping *mapping)
{
	const struct module *m = modules_at(all, mapping->start);

	return m && (module_has_file_of(m, mapping) ||
		     mapping->flags & (MAPPING_HUGETLB | MAPPING_DELETED));
}

static bool add_mapped_headers(struct modules *all, struct saved_pages *memory, struct err *e)
{
	VEC_EACH(m, all->mappings) {
		const struct module *known = modules_at(all, m->start);
		if (strcmp(m->path, "[vdso]") == 0 && !add_vdso(all, m, memory, e))
			return false;
		/* A linker that packs small segments makes several mappings of the first page. */
		if (m->inode != 0 && m->offset == 0 && saved_pages_at(memory, m->start).len > 0 &&
		    !(known && module_has_file_of(known, m)) &&
		    !add_by_header(all, m->start, memory, e))
			return false;
	}
	return true;
}

struct header_search {
	struct modules *all;
	struct saved_pages *memory;
	struct err *e;
	size_t tries;
	bool has_failed;
};

static bool add_listed_header(void *context, struct link_entry entry)
{
	struct header_search *s = context;
	const struct mapping *header = mappings_find(s->all->mappings, entry.bias);

	if (header && !modules_at(s->all, entry.dynamic) && !modules_at(s->all, entry.bias) &&
	    (header->inode == 0 || header->flags & (MAPPING_SHARED | MAPPING_HUGETLB)) &&
	    s->tries++ < MOVED_HEADERS_MAX)
		s->has_failed = !add_by_header(s->all, entry.bias, s->memory, s->e);
	return !s->has_failed;
}

/* The headers that have been moved to huge pages together with the code. */
static bool add_moved_headers(struct modules *all, struct span auxv, struct saved_pages *memory,
			      struct err *e)
{
	const uint64_t entry = auxv_find(auxv, all->word, AT_ENTRY);
	const uint64_t headers = auxv_find(auxv, all->word, AT_PHDR);
	struct header_search search = { all, memory, e };

	if (headers != 0 && !modules_at(all, entry) && !modules_at(all, headers) &&
	    !add_by_header(all, round_down(headers, PAGE_BYTES), memory, e))
		return false;
	const struct module *exe = modules_at(all, entry);
	if (exe && exe->dynamic != 0)
		link_map_walk(saved_pages_reader(memory), all->word, exe->dynamic,
			      (struct link_visitor){ add_listed_header, &search });
	return !search.has_failed;
}

/* The next mapping of the same file in that direction, past a hole or two; or NULL. */
static const struct mapping *neighbour(const struct modules *all, const struct mapping *m,
				       ptrdiff_t step)
{
	const ptrdiff_t place = m - all->mappings->items;

	for (ptrdiff_t n = place + step;
	     n >= 0 && (size_t)n < all->mappings->len && labs(n - place) <= 3; n += step) {
		const struct mapping *other = &all->mappings->items[n];
		if (other->inode != 0)
			return other->inode == m->inode && other->device == m->device &&
					       !is_explained(all, other)
				       ? other
				       : NULL;
	}
	return NULL;
}

/* An object's mappings rise in offset, and its writable ones come last. */
static bool are_of_one_object(const struct mapping *lower, const struct mapping *upper)
{
	return lower && upper && lower->offset <= upper->offset &&
	       (upper->offset > 0 || lower->end == upper->start) &&
	       (!(lower->access & PF_W) || upper->access & PF_W);
}

/* A JIT compiler maps its code from a memfd, where it writes no ELF header. */
static bool may_be_module(const struct mapping *first, const struct mapping *last,
			  const struct saved_pages *memory)
{
	const struct span page = saved_pages_at(memory, first->start);

	if (first == last && first->flags & MAPPING_ACCESS_GUESSED)
		return false;
	return !path_is_in_memory(first->path) ||
	       (first->offset == 0 && !(first->flags & MAPPING_SHARED) &&
		(page.len == 0 || span_starts(page, ELFMAG)));
}

/* A tool such as BOLT adds code after a program's data. Returns that program, or NULL. */
static struct module *find_extended(const struct modules *all, const struct mapping *added,
				    const struct saved_pages *memory)
{
	struct module *m = VEC_FLOOR(all, first, added->start);

	if (!m || m->is_placed || !module_has_file_of(m, added) || added->offset == 0 ||
	    mappings_find(all->mappings, m->first)->offset != 0)
		return NULL;
	return added->start - added->offset == m->first ||
			       span_starts(saved_pages_at(memory, m->first), ELFMAG)
		       ? m
		       : NULL;
}

/* V8 maps a piece of its own code a second time, next to what it compiles. */
static bool is_second_mapping(const struct modules *all, const struct mapping *code)
{
	VEC_EACH(m, all)
		if (m->is_placed && module_has_file_of(m, code))
			return true;
	return false;
}

/* Code whose headers are not to be had from memory. Its file will tell how it lies. */
static bool add_unplaced(struct modules *all, const struct saved_pages *memory, struct err *e)
{
	size_t inner_count = 0;

	for (size_t n = 0; n < all->mappings->len; n++) {
		const struct mapping *code = &all->mappings->items[n], *first = code, *last = code;
		if (!(code->access & PF_X) || code->inode == 0 || code->flags & MAPPING_HUGETLB ||
		    is_explained(all, code))
			continue;
		while (first->offset > 0 && are_of_one_object(neighbour(all, first, -1), first) &&
		       code - first < 16)
			first = neighbour(all, first, -1);
		while (are_of_one_object(last, neighbour(all, last, 1)))
			last = neighbour(all, last, 1);
		n = (size_t)(last - all->mappings->items);
		struct module *extended = find_extended(all, first, memory);
		if (extended)
			extended->end = last->end;
		if (extended || !may_be_module(first, last, memory) ||
		    (first->offset > 0 &&
		     (inner_count++ >= INNER_MODULES_MAX || is_second_mapping(all, code))))
			continue;
		struct module m = module_of(code);
		m.start = m.first = first->start;
		m.end = last->end;
		if (!add(all, m, code->path, e))
			return false;
	}
	return true;
}

/* A program whose code was moved, and whose headers are not to be had, has no mapping of code to go
 * by. */
static bool add_moved_program(struct modules *all, struct span auxv, struct err *e)
{
	const uint64_t entry = auxv_find(auxv, all->word, AT_ENTRY);
	const struct mapping *file =
		mappings_find(all->mappings, auxv_find(auxv, all->word, AT_PHDR));
	const struct mapping *code = mappings_find(all->mappings, entry);

	if (!file || !code || file->inode == 0 || file > code || modules_at(all, entry) ||
	    modules_at(all, file->start))
		return true;
	struct module m = module_of(file);
	m.start = m.first = file->start;
	m.end = code->end;
	return add(all, m, file->path, e);
}

bool modules_find(struct modules *all, struct span auxv, struct saved_pages *memory, struct err *e)
{
	const bool has_all = add_mapped_headers(all, memory, e) &&
			     add_moved_headers(all, auxv, memory, e) &&
			     add_unplaced(all, memory, e) && add_moved_program(all, auxv, e);

	all->exe = modules_at(all, auxv_find(auxv, all->word, AT_ENTRY));
	modules_read_loader_list(all, saved_pages_reader(memory));
	return has_all;
}
