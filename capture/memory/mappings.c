#include "capture/memory/mappings.h"

#include <ctype.h>
#include <sys/sysmacros.h>

#include "base/data/index.h"
#include "base/data/units.h"
#include "capture/cgroup.h"

#define TEXT_KEPT_MAX (4 * MIB)
#define MAPS_KEPT_MAX (16 * MIB)

enum dump_filter {
	DUMP_ANONYMOUS_PRIVATE = 1 << 0,
	DUMP_ANONYMOUS_SHARED = 1 << 1,
	DUMP_FILE_PRIVATE = 1 << 2,
	DUMP_FILE_SHARED = 1 << 3,
	DUMP_ELF_HEADERS = 1 << 4,
	DUMP_HUGETLB_PRIVATE = 1 << 5,
	DUMP_HUGETLB_SHARED = 1 << 6,
	DUMP_DEFAULT = 0x33,
};

void mappings_release(struct mappings *m)
{
	VEC_EACH(mapping, m)
		free(mapping->path);
	VEC_RELEASE(m);
	buf_release(&m->maps);
	buf_release(&m->smaps);
}

static bool parse_heading(struct mappings *all, struct span line, struct err *e)
{
	if (all->maps.len < MAPS_KEPT_MAX)
		buf_printf(&all->maps, "%.*s\n", SPAN_ARG(line));
	struct mapping m = { 0 };
	struct span range = span_word(&line);
	const struct span access = span_word(&line);
	const struct span offset = span_word(&line);
	struct span device = span_word(&line);
	uint64_t high = 0, low = 0;
	if (!span_to_u64(span_cut(&range, '-'), 16, &m.start) || !span_to_u64(range, 16, &m.end) ||
	    !span_to_u64(offset, 16, &m.offset) ||
	    !span_to_u64(span_cut(&device, ':'), 16, &high) || !span_to_u64(device, 16, &low) ||
	    !span_to_u64(span_word(&line), 10, &m.inode) || m.start >= m.end)
		return err_set(e, EBADMSG, "its memory map has a line that we cannot read");
	if (all->len >= MAPPINGS_MAX)
		return err_set(e, E2BIG, "it has more than the limit of %d mappings", MAPPINGS_MAX);
	/* The map of a running process can change between two reads. */
	while (all->len > 0 && VEC_LAST(all)->end > m.start)
		free(all->items[--all->len].path);

	m.device = makedev((unsigned)high, (unsigned)low);
	m.access = (span_has(access, "r") ? PF_R : 0) | (span_has(access, "w") ? PF_W : 0) |
		   (span_has(access, "x") ? PF_X : 0);
	while (span_skip(&line, " "))
		continue;
	m.flags = span_chop(&line, " (deleted)") ? MAPPING_DELETED : 0;
	m.flags |= all->is_brief && span_has(access, "s") ? MAPPING_SHARED : 0;
	/* Without smaps, nothing says that its pages are its own. */
	m.flags |= all->is_brief ? MAPPING_SHARES_PAGES : 0;
	if (!VEC_PUSH(all, e, m))
		return false;
	return (VEC_LAST(all)->path = span_dup(line)) || err_memory(e);
}

static void parse_flags(struct mapping *m, struct span words)
{
	static const struct {
		const char *word;
		enum mapping_flag flag;
	} known[] = { { "sh", MAPPING_SHARED },	       { "dd", MAPPING_DONT_DUMP },
		      { "io", MAPPING_DEVICE },	       { "ht", MAPPING_HUGETLB },
		      { "dc", MAPPING_NOT_INHERITED }, { "wf", MAPPING_NOT_INHERITED },
		      { "um", MAPPING_USERFAULT },     { "uw", MAPPING_USERFAULT },
		      { "ui", MAPPING_USERFAULT },     { "dp", MAPPING_DROPPABLE } };
	for (struct span word = span_word(&words); word.len > 0; word = span_word(&words))
		ARRAY_EACH(each, known)
			if (word.len == 2 && memcmp(word.data, each->word, 2) == 0)
				m->flags |= each->flag;
}

static void parse_field(struct mapping *m, struct span line)
{
	static const struct {
		const char *key;
		uint32_t flags;
		bool is_resident;
	} fields[] = {
		{ "Rss", 0, true },
		{ "Swap", MAPPING_WRITTEN | MAPPING_SHARES_PAGES, true },
		{ "Private_Hugetlb", 0, true },
		{ "Shared_Hugetlb", MAPPING_SHARES_PAGES, true },
		{ "Anonymous", MAPPING_WRITTEN, false },
		{ "Shared_Clean", MAPPING_SHARES_PAGES, false },
		{ "Shared_Dirty", MAPPING_SHARES_PAGES, false },
		{ "ProtectionKey", MAPPING_KEYED, false },
	};
	/* This runs while the process waits, so most lines are passed over at a glance. */
	if (!strchr("APRSV", line.data[0]) || span_ends(line, " 0 kB"))
		return;
	const struct span key = span_cut(&line, ':');
	uint64_t value = 0;
	if (span_is(key, "VmFlags"))
		parse_flags(m, line);
	ARRAY_EACH(field, fields)
		if (span_is(key, field->key) && span_to_u64(span_word(&line), 10, &value) &&
		    value > 0) {
			m->flags |= field->flags;
			m->resident_bytes += field->is_resident ? value * KIB : 0;
		}
	if (span_is(key, "Swap"))
		m->swap_bytes = value * KIB;
}

bool mappings_parse(struct mappings *m, struct span lines, struct err *e)
{
	while (lines.len > 0) {
		const struct span line = span_cut(&lines, '\n');
		if (line.len == 0)
			continue;
		if (isdigit(line.data[0]) || (line.data[0] >= 'a' && line.data[0] <= 'f')) {
			if (!parse_heading(m, line, e))
				return false;
		} else if (m->len > 0) {
			parse_field(VEC_LAST(m), line);
		}
	}
	return true;
}

/* The kernel shows paths from our root, and spells a newline in a way that a name could too. */
static void correct_paths(struct mappings *all, int dir)
{
	struct path root = { 0 }, exact;
	ignore_result(io_read_link(dir, "root", &root, ERR_IGNORED));
	VEC_EACH(m, all) {
		if (strstr(m->path, "\\012") &&
		    io_read_link(dir, path_format("map_files/%lx-%lx", m->start, m->end).text,
				 &exact, ERR_IGNORED)) {
			struct span path = span_of(exact.text);
			span_chop(&path, " (deleted)");
			span_copy(path, m->path, strlen(m->path) + 1);
		}
		struct span inside = span_of(m->path);
		if (strlen(root.text) > 1 && span_skip(&inside, root.text) &&
		    span_starts(inside, "/"))
			memmove(m->path, inside.data, inside.len + 1);
	}
}

/* In pieces, since the text is a kilobyte for each mapping. */
static bool read_text(struct mappings *m, int dir, struct err *e)
{
	uint64_t kept_max = TEXT_KEPT_MAX;
	enum { STEP = 128 * 1024 };
	SCOPED_FD int fd = 0;
	SCOPED(buf) text = { 0 };
	uint64_t total = 0;
	if (!io_open(dir, m->is_brief ? "maps" : "smaps", O_RDONLY, &fd, e))
		return false;
	for (size_t got = STEP; got == STEP; total += got) {
		uint8_t *into = buf_extend(&text, STEP);
		if (!into)
			return err_memory(e);
		if (!io_read(fd, into, STEP, UNLIMITED, &got, e))
			return false;
		buf_truncate(&text, text.len - STEP + got);
		/* A capture comes to hold three copies of the text. */
		if (total == STEP)
			kept_max = MIN(kept_max, memory_available() / 32);
		if (total + got <= kept_max && !m->is_brief)
			buf_add(&m->smaps, SPAN(into, got));
		else
			buf_release(&m->smaps);
		struct span lines = buf_span(&text);
		const size_t partial = span_cut_last(&lines, '\n').len;
		if (!mappings_parse(m, lines, e))
			return false;
		buf_drop_front(&text, text.len - partial);
	}
	return m->len > 0 || err_set(e, ESRCH, "the process has ended");
}

static bool read_map(struct mappings *m, int dir, bool is_brief, struct err *e)
{
	SCOPED(mappings) fresh = { .filter = DUMP_DEFAULT, .is_brief = is_brief };
	SCOPED(buf) filter = { 0 };
	if (!io_read_file(dir, "coredump_filter", KIB, &filter, e) && e->code != ENOENT)
		return false;
	ignore_result(span_to_u64(span_trim(buf_span(&filter)), 16, &fresh.filter));
	if (!read_text(&fresh, dir, e))
		return false;
	correct_paths(&fresh, dir);
	VEC_EACH(mapping, &fresh)
		fresh.swap_bytes += mapping->swap_bytes;
	mappings_release(m);
	*m = TAKE(fresh);
	return true;
}

bool mappings_read(struct mappings *m, int dir, struct err *e)
{
	return read_map(m, dir, false, e);
}

bool mappings_read_brief(struct mappings *m, int dir, struct err *e)
{
	return read_map(m, dir, true, e);
}

void mappings_adopt_layout(struct mappings *m, const struct core_layout *layout)
{
	VEC_EACH(mapping, m) {
		const struct segment *s = VEC_FLOOR(&layout->loads, address, mapping->start);
		if (!s || s->address != mapping->start || s->stored == 0)
			mapping->flags |= MAPPING_DONT_DUMP;
		else if (s->stored == mapping_size(mapping))
			mapping->flags |= MAPPING_DUMPED;
	}
}

void mappings_forget_copies(struct mappings *m)
{
	VEC_EACH(mapping, m)
		mapping->flags &= ~(uint32_t)MAPPING_COPIED;
}

const struct mapping *mappings_find_vdso(const struct mappings *m)
{
	VEC_EACH(mapping, m)
		if (strcmp(mapping->path, "[vdso]") == 0)
			return mapping;
	return NULL;
}

const struct mapping *mappings_find(const struct mappings *m, uint64_t address)
{
	const struct mapping *found = VEC_FLOOR(m, start, address);
	return found && address < found->end ? found : NULL;
}

const struct mapping *mappings_find_segment(const struct mappings *m, const struct segment *s)
{
	const struct mapping *found = mappings_find(m, s->address);

	return found && found->start == s->address && s->stored <= mapping_size(found) ? found
										       : NULL;
}

void mappings_describe(const struct mappings *m, struct evidence *ev)
{
	struct memory_use *memory = &ev->process.memory;
	SCOPED(index) names = { 0 };

	if (m->maps.len == 0)
		return;
	evidence_attach(ev, PART_TRIAGE, "proc/maps", buf_span(&m->maps));
	if (m->smaps.len > 0)
		evidence_attach(ev, PART_TRIAGE, "proc/smaps", buf_span(&m->smaps));
	memory->mapping_count = number_of(m->len);
	VEC_EACH(mapping, m) {
		const struct span name = span_of(*mapping->path ? mapping->path : "[anonymous]");
		size_t place = 0;
		if (!index_add(&names, name, &place) ||
		    (place == memory->by_name.len &&
		     !LIST_PUSH(&ev->arena, &memory->by_name,
				(struct mapping_total){ arena_string(&ev->arena, name) })))
			return;
		memory->by_name.items[place].virtual_bytes += mapping_size(mapping);
		memory->by_name.items[place].resident_bytes += mapping->resident_bytes;
	}
}

/* A mapping that the kernel itself provides. */
static bool is_special(const struct mapping *m)
{
	return m->inode == 0 &&
	       (span_starts(span_of(m->path), "[v") || strcmp(m->path, "[uprobes]") == 0);
}

bool mapping_is_anonymous(const struct mapping *m)
{
	if (m->flags & MAPPING_SHARED || is_special(m))
		return false;
	return (m->inode == 0 && m->device == 0) || strcmp(m->path, "/anon_hugepage") == 0 ||
	       (strcmp(m->path, "/dev/zero") == 0 && !(m->flags & MAPPING_DELETED));
}

bool mapping_is_of_device(const struct mapping *m)
{
	const struct span path = span_of(m->path);

	if (span_starts(path, "/dev/"))
		return !span_starts(path, "/dev/shm/") && !span_is(path, "/dev/zero");
	return span_starts(path, "/sys/") || span_starts(path, "/dmabuf:") ||
	       (m->inode != 0 && !span_starts(path, "/") && !span_starts(path, "["));
}

bool mapping_is_io_ring(const struct mapping *m)
{
	return strcmp(m->path, "anon_inode:[io_uring]") == 0 || strcmp(m->path, "/[aio]") == 0;
}

uint64_t mapping_dump_size(const struct mapping *m, uint64_t filter)
{
	const bool is_shared = m->flags & MAPPING_SHARED;
	const bool has_file = m->inode != 0 || m->device != 0;
	uint64_t wanted = 0;
	if (is_special(m) || m->flags & MAPPING_DUMPED)
		return mapping_size(m);
	if (m->flags & (MAPPING_DONT_DUMP | MAPPING_DEVICE))
		return 0;
	if (m->flags & MAPPING_HUGETLB)
		wanted = is_shared ? DUMP_HUGETLB_SHARED : DUMP_HUGETLB_PRIVATE;
	else if (is_shared)
		wanted = m->flags & MAPPING_DELETED || m->path[0] == '[' ? DUMP_ANONYMOUS_SHARED
									 : DUMP_FILE_SHARED;
	else
		wanted = (m->flags & MAPPING_WRITTEN ? DUMP_ANONYMOUS_PRIVATE : 0) |
			 (has_file ? DUMP_FILE_PRIVATE : 0);
	if (filter & wanted)
		return mapping_size(m);
	const bool may_be_elf = has_file && !is_shared && m->offset == 0 && m->access & PF_R &&
				!(m->flags & MAPPING_HUGETLB) && !mapping_is_anonymous(m);
	return may_be_elf && filter & DUMP_ELF_HEADERS ? host_page_bytes() : 0;
}

bool mapping_dumps_header_only(const struct mapping *m, uint64_t filter)
{
	return mapping_dump_size(m, filter) >
	       mapping_dump_size(m, filter & ~(uint64_t)DUMP_ELF_HEADERS);
}

bool filter_keeps_stacks(uint64_t filter)
{
	return filter & DUMP_ANONYMOUS_PRIVATE;
}

uint64_t mappings_estimate(const struct mappings *m)
{
	uint64_t total = 0;
	VEC_EACH(mapping, m) {
		const uint64_t size = mapping_dump_size(mapping, m->filter);
		const bool is_sparse =
			mapping_is_anonymous(mapping) || mapping->flags & MAPPING_SHARED;
		total += is_sparse ? MIN(size, mapping->resident_bytes) : size;
	}
	return total;
}
