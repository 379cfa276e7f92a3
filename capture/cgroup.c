#include "capture/cgroup.h"

#include <dirent.h>

#include "base/data/units.h"
#include "capture/process.h"

#define MOUNTS_MAX (64 * MIB)
/* v1 has no word for unlimited, and gives a number near 2^63. */
#define LIMIT_MAX (UINT64_C(1) << 62)

enum { GROUPS_MAX = 1 << 14 };

static const char *const controller_names[CGROUP_CONTROLLERS] = { "",	    "cpu",    "cpuacct",
								  "cpuset", "memory", "pids",
								  "blkio",  "freezer" };

void cgroup_release(struct cgroup *g)
{
	ARRAY_EACH(place, g->places) {
		free(place->mount);
		free(place->path);
	}
	*g = (struct cgroup){ 0 };
}

static bool list_has(struct span list, const char *name)
{
	do
		if (span_is(span_cut(&list, ','), name))
			return true;
	while (list.len > 0);
	return false;
}

static struct span member_path(struct span membership, const char *controller)
{
	while (membership.len > 0) {
		struct span line = span_cut(&membership, '\n');
		span_cut(&line, ':');
		if (list_has(span_cut(&line, ':'), controller))
			return line;
	}
	return (struct span){ 0 };
}

struct span cgroup_main_path(struct span membership)
{
	static const char *const order[] = { "", "name=systemd", "memory", "cpu", "pids" };
	ARRAY_EACH(controller, order)
		if (member_path(membership, *controller).len > 1)
			return member_path(membership, *controller);
	return span_of(membership.len > 0 ? "/" : "");
}

/* Undoes the \ooo of mountinfo. */
static void add_unescaped(struct buf *out, struct span text)
{
	for (uint64_t byte = 0; text.len > 0;) {
		buf_add(out, span_cut(&text, '\\'));
		if (span_to_u64(span_slice(text, 0, 3), 8, &byte)) {
			buf_add_byte(out, (uint8_t)byte);
			text = span_from(text, 3);
		}
	}
}

static void try_mount(struct cgroup_place *place, struct span path, struct span escaped_root,
		      struct span escaped_mount)
{
	SCOPED(buf) root = { 0 };
	SCOPED(buf) mount = { 0 };
	add_unescaped(&root, escaped_root);
	add_unescaped(&mount, escaped_mount);
	if (place->mount || !span_starts(path, "/") || span_starts(path, "/..") ||
	    (root.len > 1 && !span_skip(&path, buf_text(&root))) ||
	    (path.len > 0 && !span_starts(path, "/")))
		return;
	span_chop(&path, "/");
	place->path = span_dup(path);
	place->mount = place->path ? span_dup(buf_span(&mount)) : NULL;
}

void cgroup_locate(struct cgroup *g, struct span membership, struct span mounts)
{
	while (mounts.len > 0) {
		struct span line = span_cut(&mounts, '\n');
		for (int skipped = 0; skipped < 3; skipped++)
			span_word(&line);
		const struct span root = span_word(&line);
		const struct span mount = span_word(&line);
		while (line.len > 0 && !span_is(span_word(&line), "-"))
			continue;
		const struct span type = span_word(&line);
		const struct span options = span_cut_last(&line, ' ');
		for (enum controller c = 0; c < CGROUP_CONTROLLERS; c++)
			if (c == CGROUP_UNIFIED ? span_is(type, "cgroup2")
						: span_is(type, "cgroup") &&
							  list_has(options, controller_names[c]))
				try_mount(&g->places[c],
					  member_path(membership, controller_names[c]), root,
					  mount);
	}
}

static bool locate_here(struct cgroup *g, const struct buf *membership, struct err *e)
{
	SCOPED(buf) mounts = { 0 };

	if (!buf_check(membership, e) ||
	    !io_read_file(AT_FDCWD, "/proc/self/mountinfo", MOUNTS_MAX, &mounts, e))
		return false;
	cgroup_locate(g, buf_span(membership), buf_span(&mounts));
	return true;
}

bool cgroup_open(struct cgroup *g, int dir, struct err *e)
{
	SCOPED(buf) membership = { 0 };

	return io_read_file(dir, "cgroup", MIB, &membership, e) && locate_here(g, &membership, e);
}

bool cgroup_open_path(struct cgroup *g, const char *path, struct err *e)
{
	SCOPED(buf) membership = { 0 };

	ARRAY_EACH(name, controller_names)
		buf_printf(&membership, "0:%s:%s\n", *name, path);
	return locate_here(g, &membership, e);
}

static const struct cgroup_place *place_of(const struct cgroup *g, enum controller c)
{
	return &g->places[g->places[c].mount ? c : CGROUP_UNIFIED];
}

struct path cgroup_folder(const struct cgroup *g, enum controller c)
{
	const struct cgroup_place *place = place_of(g, c);

	return place->mount ? path_format("%s%s", place->mount, place->path) : (struct path){ "" };
}

const char *cgroup_path(const struct cgroup *g, enum controller c)
{
	return place_of(g, c)->path;
}

static void add_children(const char *folder, struct strings *out)
{
	struct stat st;
	/* A folder has two links, and one for each folder in it. */
	DIR *dir = stat(folder, &st) == 0 && st.st_nlink > 2 ? opendir(folder) : NULL;

	if (!dir)
		return;
	for (const struct dirent *child; out->len < GROUPS_MAX && (child = readdir(dir));) {
		if (child->d_type != DT_DIR || !path_is_confined(span_of(child->d_name)))
			continue;
		const struct path path = path_format("%s/%s", folder, child->d_name);
		if (*path.text)
			ignore_result(strings_add(out, span_of(path.text), ERR_IGNORED));
	}
	closedir(dir);
}

void cgroup_list(const char *folder, struct strings *out)
{
	size_t next = out->len;

	if (*folder && strings_add(out, span_of(folder), ERR_IGNORED))
		while (next < out->len)
			add_children(out->items[next++], out);
}

static bool read_number(const struct cgroup_limit *l, const char *name, uint64_t *out)
{
	return io_read_number(AT_FDCWD, path_format("%s/%s", l->folder.text, name).text, out) &&
	       *out < LIMIT_MAX;
}

static struct span read_text(const struct cgroup_limit *l, const char *name, struct buf *into)
{
	ignore_result(io_read_file(AT_FDCWD, path_format("%s/%s", l->folder.text, name).text, MIB,
				   into, ERR_IGNORED));
	return buf_span(into);
}

/* These read the limit of one group, and return the room that is left under it. */

static uint64_t read_memory(struct cgroup_limit *l, bool is_v1)
{
	SCOPED(buf) stat = { 0 };
	if (!read_number(l, is_v1 ? "memory.limit_in_bytes" : "memory.max", &l->max) ||
	    !read_number(l, is_v1 ? "memory.usage_in_bytes" : "memory.current", &l->used))
		return UNLIMITED;
	const uint64_t cache = status_first(read_text(l, "memory.stat", &stat),
					    is_v1 ? "total_inactive_file " : "inactive_file ");
	l->used = subtract_capped(l->used, cache);
	return subtract_capped(l->max, l->used);
}

static uint64_t read_pids(struct cgroup_limit *l, bool is_v1)
{
	(void)is_v1;
	if (!read_number(l, "pids.max", &l->max) || !read_number(l, "pids.current", &l->used))
		return UNLIMITED;
	return subtract_capped(l->max, l->used);
}

static uint64_t read_cpu(struct cgroup_limit *l, bool is_v1)
{
	SCOPED(buf) text = { 0 };
	struct span rest = read_text(l, is_v1 ? "cpu.cfs_period_us" : "cpu.max", &text);
	if (!read_number(l, is_v1 ? "cpu.cfs_quota_us" : "cpu.max", &l->max) ||
	    !span_to_u64(span_trim(span_cut_last(&rest, ' ')), 10, &l->period_us) ||
	    l->period_us == 0)
		return UNLIMITED;
	return l->max * 1000 / l->period_us;
}

void limit_cache_release(struct limit_cache *c)
{
	index_release(&c->by_folder);
	VEC_RELEASE(&c->readings);
}

typedef uint64_t limit_reader(struct cgroup_limit *l, bool is_v1);

static uint64_t read_once(struct limit_cache *c, limit_reader *read, struct cgroup_limit *l,
			  bool is_v1)
{
	struct limit_reading *known =
		c ? INDEX_ENTRY(&c->by_folder, &c->readings, span_of(l->folder.text)) : NULL;

	if (known && known->is_read) {
		l->max = known->max;
		l->used = known->used;
		l->period_us = known->period_us;
		return known->room;
	}
	const uint64_t room = read(l, is_v1);
	if (known)
		*known = (struct limit_reading){ true, l->max, l->used, l->period_us, room };
	return room;
}

/* `cache` may be NULL. */
static struct cgroup_limit tightest(const struct cgroup *g, enum controller v1, limit_reader *read,
				    struct limit_cache *cache)
{
	const bool is_v1 = g->places[v1].mount != NULL;
	const struct cgroup_place *place = place_of(g, v1);
	struct cgroup_limit best = { 0 };
	uint64_t least = UNLIMITED;
	for (struct span path = span_of(place->path); place->mount; span_cut_last(&path, '/')) {
		struct cgroup_limit l = { .is_set = true,
					  .mount_len = strlen(place->mount),
					  .folder = path_format("%s%.*s", place->mount,
								SPAN_ARG(path)) };
		const uint64_t room = read_once(cache, read, &l, is_v1);
		if (room < least) {
			least = room;
			best = l;
		}
		if (path.len == 0)
			break;
	}
	return best;
}

struct cgroup_limit cgroup_memory_limit(const struct cgroup *g)
{
	return tightest(g, CGROUP_MEMORY, read_memory, NULL);
}

struct cgroup_limit cgroup_pids_limit(const struct cgroup *g)
{
	return tightest(g, CGROUP_PIDS, read_pids, NULL);
}

struct cgroup_limit cgroup_cpu_limit(const struct cgroup *g)
{
	return tightest(g, CGROUP_CPU, read_cpu, NULL);
}

struct cgroup_limit cgroup_memory_limit_cached(const struct cgroup *g, struct limit_cache *c)
{
	return tightest(g, CGROUP_MEMORY, read_memory, c);
}

struct cgroup_limit cgroup_cpu_limit_cached(const struct cgroup *g, struct limit_cache *c)
{
	return tightest(g, CGROUP_CPU, read_cpu, c);
}

static uint64_t read_oom_kills(const char *folder, const char *name)
{
	SCOPED(buf) text = { 0 };
	uint64_t kills = 0;

	return io_read_file(AT_FDCWD, path_format("%s/%s", folder, name).text, MIB, &text,
			    ERR_IGNORED) &&
			       span_to_u64(span_field(buf_span(&text), "oom_kill "), 10, &kills)
		       ? kills
		       : UNLIMITED;
}

uint64_t cgroup_oom_kills(const struct cgroup *g)
{
	const struct path own = cgroup_folder(g, CGROUP_MEMORY);
	SCOPED(strings) folders = { 0 };
	uint64_t sum = UNLIMITED;

	if (!g->places[CGROUP_MEMORY].mount)
		return read_oom_kills(own.text, "memory.events");
	cgroup_list(own.text, &folders);
	VEC_EACH(folder, &folders) {
		const uint64_t kills = read_oom_kills(*folder, "memory.oom_control");
		if (kills != UNLIMITED)
			sum = sum == UNLIMITED ? kills : sum + kills;
	}
	return sum;
}

uint64_t cgroup_memory_available(const struct cgroup *g)
{
	SCOPED(buf) info = { 0 };
	ignore_result(io_read_file(AT_FDCWD, "/proc/meminfo", MIB, &info, ERR_IGNORED));
	const uint64_t host = status_first(buf_span(&info), "MemAvailable:") * KIB;
	const struct cgroup_limit limit = cgroup_memory_limit(g);
	return limit.is_set ? MIN(host, subtract_capped(limit.max, limit.used)) : host;
}

uint64_t memory_available(void)
{
	SCOPED(cgroup) own = { 0 };
	SCOPED_FD int self = 0;

	if (io_open(AT_FDCWD, "/proc/self", O_PATH | O_DIRECTORY, &self, ERR_IGNORED))
		ignore_result(cgroup_open(&own, self, ERR_IGNORED));
	return cgroup_memory_available(&own);
}
