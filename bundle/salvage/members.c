#include "bundle/salvage/members.h"

#include "base/sys/io.h"
#include "bundle/age/header.h"
#include "bundle/label.h"
#include "bundle/part/id.h"
#include "bundle/salvage/log.h"
#include "bundle/tar.h"

/* Members come in pairs, and each gives away the name of the other. */
static const struct pair {
	const char *first, *second; /* the ends of their names */
} pairs[] = { { PART_SUFFIX, BLOCKS_SUFFIX }, { ".json", ".json" SIGNATURE_SUFFIX } };

struct search {
	struct container *found;
	struct path previous; /* the name of the latest member */
	uint64_t end;	      /* where that member's padding ends */
};

static bool add_member(struct search *s, const char *name, uint64_t offset, uint64_t size,
		       struct err *e)
{
	s->previous = path_format("%s", name);
	s->end = offset + round_up(size, TAR_BLOCK);
	if (container_find(s->found, name) || s->found->members.len >= MEMBERS_MAX)
		return true;
	SCOPED_FREE char *copy = strdup(name);
	return (copy || err_memory(e)) &&
	       VEC_PUSH(&s->found->members, e, (struct member){ TAKE(copy), offset, size });
}

/* `name` with the ending `to` in place of `from`; empty if it has another ending. */
static struct path with_ending(const char *name, const char *from, const char *to)
{
	struct span stem = span_of(name);

	return span_chop(&stem, from) ? path_format("%.*s%s", SPAN_ARG(stem), to)
				      : (struct path){ "" };
}

/* Parts are written in the order of their ids. */
static struct path next_part_name(const struct container *c)
{
	struct path name = { "" };

	for (enum part_id id = PART_COUNT; id > 0; id--) {
		const struct path earlier = path_format("%s" PART_SUFFIX, part_name(id - 1));
		if (container_find(c, earlier.text))
			break;
		name = earlier;
	}
	return name;
}

/* Adds the text that follows a damaged header, up to its padding or `limit`. */
static bool add_text(struct search *s, const char *name, uint64_t limit, struct err *e)
{
	const uint64_t start = s->end + TAR_BLOCK;
	uint8_t block[TAR_BLOCK];
	uint64_t size = 0;

	for (size_t len = TAR_BLOCK; len == TAR_BLOCK && start + size + len <= limit; size += len) {
		if (!reader_read(s->found->file, start + size, block, sizeof block, e))
			return false;
		len = span_string(SPAN_OF_ARRAY(block)).len;
	}
	return size == 0 || add_member(s, name, start, size, e);
}

/* Adds the age file that follows damaged headers, if there is one, up to `limit`. */
static bool add_part(struct search *s, const char *name, uint64_t limit, struct err *e)
{
	/* It has three blocks of headers, but the block list before those may be lost too. */
	enum { HEADER_BLOCKS_MAX = 16 };
	uint8_t block[TAR_BLOCK];

	for (uint64_t n = 1; n <= HEADER_BLOCKS_MAX && s->end + (n + 1) * TAR_BLOCK <= limit; n++) {
		const uint64_t start = s->end + n * TAR_BLOCK;
		if (!reader_read(s->found->file, start, block, sizeof block, e))
			return false;
		if (!span_starts(SPAN_OF_ARRAY(block), AGE_MAGIC))
			continue;
		if (!reader_read(s->found->file, limit - TAR_BLOCK, block, sizeof block, e))
			return false;
		size_t used = TAR_BLOCK;
		while (used > 0 && block[used - 1] == 0)
			used--;
		return add_member(s, name, start, limit - TAR_BLOCK + used - start, e);
	}
	return true;
}

/* Finds what lies between the latest member and `limit`, where the header of `next` is. */
static bool fill_gap(struct search *s, const char *next, uint64_t limit, struct err *e)
{
	ARRAY_EACH(pair, pairs) {
		const struct path second = with_ending(s->previous.text, pair->first, pair->second);
		if (*second.text && strcmp(second.text, next) != 0 &&
		    !add_text(s, second.text, limit, e))
			return false;
	}
	ARRAY_EACH(pair, pairs) {
		const struct path first = with_ending(next, pair->second, pair->first);
		if (*first.text && !container_find(s->found, first.text))
			return span_ends(span_of(first.text), PART_SUFFIX)
				       ? add_part(s, first.text, limit, e)
				       : add_text(s, first.text, limit, e);
	}
	const struct path part = next_part_name(s->found);
	return !*part.text || strcmp(part.text, next) == 0 || add_part(s, part.text, limit, e);
}

static bool try_header(struct search *s, uint64_t offset, struct err *e)
{
	SCOPED(tar_entry) entry = { 0 };

	if (!tar_parse(s->found->file, TAR_FILE_MAX, offset, &entry, e))
		return err_is_damage(e);
	while (span_starts(buf_span(&entry.name), "./"))
		buf_drop_front(&entry.name, strlen("./"));
	const char *name = buf_text(&entry.name);
	struct member *last = VEC_LAST(&s->found->members);
	if (entry.type != TAR_FILE || entry.size == 0 || entry.name.len >= PATH_MAX)
		return true;
	/* This header came after a pax header. Its size has a checksum, and the pax size has none.
	 */
	if (last && last->offset == entry.data_offset) {
		free(last->name);
		s->found->members.len--;
	}
	return fill_gap(s, name, offset, e) &&
	       add_member(s, name, entry.data_offset, entry.size, e);
}

bool members_search(struct container *c, struct reader file, uint64_t size, struct err *e)
{
	struct search s = { c };
	SCOPED(buf) window = { 0 };

	c->file = file;
	if (file.prefetch)
		file.prefetch(file.context, 0, size);
	/* Bytes may have been lost or inserted, so a header can lie at any offset. */
	for (uint64_t start = TAR_MAGIC_AT; start < size; start += MIB) {
		buf_truncate(&window, 0);
		if (!reader_add(file, start, MIN(size - start, MIB + strlen(TAR_MAGIC) - 1),
				&window, e))
			return false;
		for (struct span rest = buf_span(&window); rest.len > 0;) {
			const size_t from = window.len - rest.len;
			const size_t at = from + span_cut_at(&rest, TAR_MAGIC).len;
			if (at < window.len && !try_header(&s, start + at - TAR_MAGIC_AT, e))
				return false;
		}
	}
	return fill_gap(&s, "", size, e);
}
