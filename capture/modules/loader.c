#include "capture/modules/loader.h"

#include "bundle/elf/link_map.h"

enum { ALIASES_MAX = 8 };

static bool add_name(void *context, struct link_entry entry)
{
	struct module *m = modules_at(context, entry.dynamic);

	if (!m || m->is_vdso)
		return true;
	m->is_listed = true;
	if (!*entry.name || m->aliases.len >= ALIASES_MAX || strcmp(entry.name, m->path) == 0 ||
	    strings_have(&m->aliases, entry.name))
		return true;
	if (*m->path)
		return strings_add(&m->aliases, span_of(entry.name), ERR_IGNORED);
	/* No mapping names its file. An overwrite starts at the front of a name. */
	return !module_alias_is_plausible(m, entry.name) ||
	       module_set_path(m,
			       span_of(entry.name[0] == '/' ? entry.name : path_name(entry.name)));
}

static bool read_list_of(struct modules *all, const struct module *m, struct reader memory)
{
	all->has_loader_list =
		m->dynamic != 0 && link_map_walk(memory, all->word, m->dynamic,
						 (struct link_visitor){ add_name, all });
	return all->has_loader_list;
}

void modules_read_loader_list(struct modules *all, struct reader memory)
{
	if (all->exe && read_list_of(all, all->exe, memory))
		return;
	/* The loader points to its list from the program alone. */
	VEC_EACH(m, all)
		if (m != all->exe && read_list_of(all, m, memory)) {
			all->exe = !all->exe || all->exe->is_listed ? m : all->exe;
			return;
		}
}
