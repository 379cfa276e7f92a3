#include "collector/pipeline/split_files.h"

#include "analysis/examiner/objects.h"
#include "base/data/index.h"

/* Of one process. Each takes a descriptor. */
enum { SPLIT_FILES_MAX = 1024 };

struct split_search {
	const struct debug_search *on;
	struct arena arena;
	struct index wanted, found; /* ids of units */
};

static void split_search_release(struct split_search *s)
{
	arena_release(&s->arena);
	index_release(&s->wanted);
	index_release(&s->found);
}

static bool has_id(const struct index *ids, uint64_t id)
{
	size_t place = 0;

	return index_find(ids, INDEX_KEY(id), &place);
}

static bool add_id(struct index *ids, uint64_t id)
{
	size_t place = 0;

	return index_add(ids, INDEX_KEY(id), &place);
}

/* Keeps the file, as `stored_as`, if it has a unit that is still wanted. */
static bool try_path(struct split_search *s, struct path path, struct path stored_as)
{
	SCOPED(helper_file) f = { 0 };
	struct split_units units = { 0 };
	bool is_useful = false;

	if (s->on->all->split_file_count == SPLIT_FILES_MAX ||
	    !debug_search_open(s->on, path.text, LINK_FOLLOW, &f))
		return false;
	ignore_result(examiner_read_split_units(s->on->examiner, examined_file_of(&f), &s->arena,
						&units, ERR_IGNORED));
	VEC_EACH(unit, &units)
		if (!unit->name && has_id(&s->wanted, unit->id) && add_id(&s->found, unit->id))
			is_useful = true;
	if (!is_useful) {
		debug_search_reject(s->on, path.text);
		return false;
	}
	s->on->all->split_file_count++;
	debug_search_keep(s->on, DEBUG_SPLIT, stored_as.text, &f);
	return true;
}

/* gdb tries the unit's whole path beneath its folder of debug files. */
static bool is_taken(const struct modules *all, const char *path)
{
	VEC_EACH(m, all)
		VEC_EACH(debug, &m->debug_files)
			if (span_ends(span_of(debug->name), path))
				return true;
	return false;
}

/* gdb tries a relative name beneath its folder of debug files. */
static struct path stored_name(const struct split_search *s, const struct split_unit *unit)
{
	struct span steps = span_of(unit->name);

	while (span_skip(&steps, "./"))
		continue;
	const struct path usual = path_format(DEBUG_ROOT "/%.*s", SPAN_ARG(steps));
	return path_is_confined(steps) && !is_taken(s->on->all, usual.text)
		       ? usual
		       : path_format(DEBUG_ROOT "/.dwo/%016lx.dwo", unit->id);
}

static bool find_unit(struct split_search *s, const struct split_unit *unit)
{
	const struct path beside = path_folder(s->on->module->path);
	const struct path named = unit->name[0] == '/' || !unit->folder
					  ? path_format("%s", unit->name)
					  : path_format("%s/%s", unit->folder, unit->name);
	const struct path stored_as = stored_name(s, unit);

	return try_path(s,
			named.text[0] == '/' ? named
					     : path_format("%s/%s", beside.text, named.text),
			stored_as) ||
	       try_path(s, path_format("%s/%s", beside.text, path_name(named.text)), stored_as);
}

void split_files_find(const struct debug_search *on, struct examined_file skeletons,
		      const char *path)
{
	SCOPED(split_search) s = { on };
	const struct path package = path_format("%s.dwp", on->module->path);
	struct split_units units = { 0 };
	size_t missing = 0;

	if (!examiner_read_split_units(on->examiner, skeletons, &s.arena, &units, ERR_IGNORED) ||
	    units.len == 0)
		return;
	VEC_EACH(unit, &units)
		add_id(&s.wanted, unit->id);
	if (!try_path(&s, package, package) && strcmp(path, on->module->path) != 0)
		try_path(&s, path_format("%s.dwp", path), package);
	VEC_EACH(unit, &units)
		missing += !has_id(&s.found, unit->id) && !(unit->name && find_unit(&s, unit));
	if (missing > 0)
		evidence_gap(on->evidence, GAP_DEBUG_FILE,
			     "%s: the split DWARF of %zu of its %zu units is not kept; --debug-dir "
			     "takes "
			     "their .dwp or .dwo files",
			     on->module->path, missing, units.len);
}
