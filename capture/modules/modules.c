#include "capture/modules/modules.h"

#include "bundle/part/id.h"

void modules_release(struct modules *all)
{
	VEC_EACH(m, all) {
		free(m->path);
		free(m->stored_as);
		strings_release(&m->aliases);
		fd_release(&m->handle);
		helper_file_release(&m->file);
		VEC_EACH(debug, &m->debug_files) {
			free(debug->name);
			helper_file_release(&debug->file);
		}
		VEC_RELEASE(&m->debug_files);
	}
	VEC_RELEASE(all);
	file_helper_release(&all->helper);
	fd_release(&all->root);
	fd_release(&all->mount_namespace);
	*all = (struct modules){ 0 };
}

struct module *modules_at(const struct modules *all, uint64_t address)
{
	/* So many modules may lie in the holes between the segments of one. */
	enum { NESTED_MAX = 256 };
	const struct module *last = VEC_FLOOR(all, first, address);
	const size_t count = last ? (size_t)(last - all->items) + 1 : 0;

	for (size_t n = count; n > subtract_capped(count, NESTED_MAX); n--)
		if (address < all->items[n - 1].end)
			return &all->items[n - 1];
	return NULL;
}

bool path_is_in_memory(const char *path)
{
	const struct span name = span_of(path);

	return span_starts(name, "/memfd:") || span_starts(name, "/dev/shm/") ||
	       span_starts(name, "/run/shm/") || span_starts(name, "/SYSV") ||
	       span_is(name, "/dev/zero");
}

bool module_set_path(struct module *m, struct span path)
{
	char *copy = span_dup(path);

	if (!copy)
		return false;
	free(m->path);
	m->path = copy;
	m->in_memory = path_is_in_memory(copy);
	return true;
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

static void describe_files(const struct module *m, struct module_info *info, struct evidence *ev)
{
	info->blake2b = evidence_text(ev, m->hash.hex);
	info->size_bytes = number_of(m->file.id.size);
	info->archive_offset = number_if(m->file.start > 0, m->file.start);
	info->part = part_name(m->in_memory ? PART_MEMORY : PART_BINARIES);
	info->file = evidence_text(ev, m->stored_as);
	VEC_EACH(debug, &m->debug_files) {
		const char *name = debug->file.fd > 0 ? evidence_text(ev, debug->name) : NULL;
		if (debug->kind == DEBUG_OWN)
			info->debug_file = name;
		else if (debug->kind == DEBUG_SHARED)
			info->shared_debug_file = name;
		else if (name)
			LIST_PUSH(&ev->arena, &info->split_debug_files, name);
	}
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
					    .version = evidence_text(ev, m->version.text),
					    .main = m == all->exe,
					    .unlisted =
						    !m->is_listed && !m->is_vdso && m != all->exe,
					    .unverified = m->is_unverified,
					    .deleted = flag_of(m->deleted),
					    .stored = flag_of(m->stored_as != NULL) };
		if (m->stored_as)
			describe_files(m, &info, ev);
		LIST_PUSH(&ev->arena, &ev->modules, info);
	}
}

/* The kernel's own code, and a stack or heap that a program's flags have made executable. */
static bool is_named_by_kernel(const struct mapping *m)
{
	return m->inode == 0 && m->path[0] == '[' && !span_starts(span_of(m->path), "[anon");
}

void modules_note_other_code(const struct modules *all, struct evidence *ev)
{
	const struct mapping *largest = NULL;
	uint64_t bytes = 0;

	if (!all->mappings)
		return;
	VEC_EACH(m, all->mappings) {
		if (!(m->access & PF_X) || m->flags & MAPPING_ACCESS_GUESSED ||
		    m->start > INT64_MAX || is_named_by_kernel(m) || modules_at(all, m->start))
			continue;
		bytes += mapping_size(m);
		largest = !largest || mapping_size(m) > mapping_size(largest) ? m : largest;
	}
	if (largest)
		evidence_gap(ev, GAP_MODULES,
			     "%s of executable memory belongs to no module, as a JIT compiler's "
			     "does; the "
			     "largest mapping is %s at %#lx",
			     size_phrase(bytes).text, *largest->path ? largest->path : "anonymous",
			     largest->start);
}
