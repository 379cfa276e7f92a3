#include "capture/modules/modules.h"

#include "bundle/elf/link_map.h"

enum { ALIASES_MAX = 8 };

void modules_release(struct modules *all)
{
	VEC_EACH(m, all) {
		free(m->path);
		free(m->stored_as);
		free(m->debug.name);
		free(m->shared_debug.name);
		strings_release(&m->aliases);
		fd_release(&m->handle);
		helper_file_release(&m->file);
		helper_file_release(&m->debug.file);
		helper_file_release(&m->shared_debug.file);
	}
	VEC_RELEASE(all);
	file_helper_release(&all->helper);
	fd_release(&all->root);
	fd_release(&all->mount_namespace);
	*all = (struct modules){ 0 };
}

struct module *modules_at(const struct modules *all, uint64_t address)
{
	struct module *m = VEC_FLOOR(all, start, address);
	return m && address < m->end ? m : NULL;
}

static bool is_in_memory(struct span path)
{
	return span_starts(path, "/memfd:") || span_starts(path, "/dev/shm/") ||
	       span_starts(path, "/run/shm/") || span_starts(path, "/SYSV") ||
	       span_is(path, "/dev/zero");
}

/* The last mapping of the object that begins with `first`, or NULL if none of it is code. */
static const struct mapping *last_of_object(const struct mappings *all, const struct mapping *first)
{
	const struct mapping *last = first;
	bool has_code = first->access & PF_X;
	for (const struct mapping *m = first + 1; m < all->items + all->len && first->inode != 0;
	     m++) {
		/* A linker that packs small segments makes several mappings of the first page. */
		const bool starts_anew =
			m->offset == 0 && (last->offset > 0 || m->start != last->end ||
					   (has_code && !(m->access & PF_W) && m - first > 2));
		if (m->inode == 0 && m - last <= 2)
			continue;
		if (m->inode != first->inode || m->device != first->device || starts_anew)
			break;
		last = m;
		has_code = has_code || m->access & PF_X;
	}
	return has_code ? last : NULL;
}

static bool add_alias(void *context, uint64_t dynamic, const char *name)
{
	struct module *m = modules_at(context, dynamic);
	if (!m || m->is_vdso || m->aliases.len >= ALIASES_MAX || strcmp(name, m->path) == 0 ||
	    strings_have(&m->aliases, name))
		return true;
	if (*m->path)
		return strings_add(&m->aliases, span_of(name), ERR_IGNORED);
	char *path = strdup(name);
	if (path) {
		free(m->path);
		m->path = path;
	}
	return path != NULL;
}

static void read_loader_names(struct modules *all, struct reader memory)
{
	const struct link_visitor visitor = { add_alias, all };
	if (all->exe && link_map_walk(memory, all->exe->start, visitor))
		return;
	/* Under "ld.so PROGRAM" it is another module that leads to the list. */
	VEC_EACH(m, all)
		if (link_map_walk(memory, m->start, visitor))
			return;
}

bool modules_find(struct modules *all, const struct mappings *mappings, uint64_t entry,
		  struct saved_pages *memory, struct evidence *ev, struct err *e)
{
	for (size_t i = 0; i < mappings->len; i++) {
		const struct mapping *first = &mappings->items[i];
		const bool is_vdso = strcmp(first->path, "[vdso]") == 0;
		const struct mapping *last = (first->inode != 0 && first->offset == 0) || is_vdso
						     ? last_of_object(mappings, first)
						     : NULL;
		if (!last)
			continue;
		i = (size_t)(last - mappings->items);
		struct module m = { .start = first->start,
				    .end = last->end,
				    .device = first->device,
				    .inode = first->inode,
				    .deleted = first->flags & MAPPING_DELETED,
				    .in_memory = is_in_memory(span_of(first->path)),
				    .is_vdso = is_vdso };
		struct window window = { saved_pages_reader(memory), m.start };
		/* Where the first page is not to be had, the file will tell; JIT code has none. */
		if (!build_id_read(reader_of_window(&window), &m.build_id, ERR_IGNORED) &&
		    saved_pages_at(memory, m.start).len > 0 &&
		    !elf_starts_at(window.whole, m.start))
			continue;
		if (all->len == MODULES_MAX) {
			evidence_gap(ev, GAP_MODULES, "only the first %d are kept", MODULES_MAX);
			break;
		}
		if (!VEC_PUSH(all, e, m))
			return false;
		VEC_LAST(all)->path = strdup(first->path);
		if (!VEC_LAST(all)->path) {
			all->len--;
			return err_memory(e);
		}
	}
	all->exe = modules_at(all, entry);
	read_loader_names(all, saved_pages_reader(memory));
	return true;
}

void modules_pin(struct modules *all, const struct process *p, int dir,
		 const struct mappings *mappings)
{
	all->is_live = true;
	all->helper.ids = process_credentials(p);
	all->may_open_as_root = p->privileged || p->uids[ID_EFFECTIVE] == 0;
	ignore_result(io_open(dir, "root", O_PATH | O_DIRECTORY, &all->root, ERR_IGNORED));
	ignore_result(io_open(dir, "ns/mnt", O_RDONLY, &all->mount_namespace, ERR_IGNORED));
	VEC_EACH(m, all) {
		const struct mapping *first = mappings_find(mappings, m->start);
		if (m->is_vdso || !first ||
		    io_open(dir, path_format("map_files/%lx-%lx", first->start, first->end).text,
			    O_PATH, &m->handle, ERR_IGNORED))
			continue;
		/* Only root may follow those links, but anyone may follow this one. */
		if (m == all->exe && m->inode == p->exe.inode)
			ignore_result(io_open(dir, "exe", O_PATH, &m->handle, ERR_IGNORED));
	}
}

bool module_alias_is_plausible(const struct module *m, const char *alias)
{
	const struct span name = span_of(path_name(alias));
	return (strchr(alias, '/') && span_has(name, ".so")) || span_is(name, path_name(m->path)) ||
	       (span_starts(span_of(alias), "/proc/") && span_only(name, "0123456789"));
}

/* An overwrite starts at the front of a name. So of one that is not absolute, we give the end. */
static struct texts describe_aliases(const struct module *m, struct arena *arena)
{
	struct texts aliases = { 0 };

	VEC_EACH(alias, &m->aliases)
		if (module_alias_is_plausible(m, *alias))
			LIST_PUSH(arena, &aliases,
				  text_or(arena_text(arena,
						     span_of(**alias == '/' ? *alias
									    : path_name(*alias))),
					  ""));
	return aliases;
}

void modules_describe(const struct modules *all, struct evidence *ev)
{
	ev->modules.len = 0;
	ev->modules.is_known = true;
	VEC_EACH(m, all) {
		struct module_info info = { .path = arena_string(&ev->arena, span_of(m->path)),
					    .aliases = describe_aliases(m, &ev->arena),
					    .start = address_of(m->start),
					    .end = address_of(m->end),
					    .build_id = evidence_text(ev, m->build_id.hex),
					    .main = m == all->exe,
					    .deleted = flag_of(m->deleted),
					    .stored = flag_of(m->stored_as != NULL) };
		if (m->stored_as) {
			info.blake2b = evidence_text(ev, m->hash.hex);
			info.size_bytes = number_of(m->file.id.size);
			info.part = part_name(m->in_memory ? PART_MEMORY : PART_BINARIES);
			info.file = evidence_text(ev, m->stored_as);
			info.debug_file = evidence_text(ev, m->debug.name);
			info.shared_debug_file = evidence_text(ev, m->shared_debug.name);
		}
		LIST_PUSH(&ev->arena, &ev->modules, info);
	}
}
