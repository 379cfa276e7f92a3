#include "bundle/elf/object.h"

#include "base/data/text.h"

#define SMALL_SECTION_MAX (64 * KIB)
#define TABLE_MAX (16 * MIB)

struct section {
	uint32_t name_at, type, link;
	uint64_t offset, size;
};

struct object {
	struct reader file;
	struct elf_header header;
	struct segments segments;
	VEC(struct section) sections;
};

static void object_release(struct object *o)
{
	segments_release(&o->segments);
	VEC_RELEASE(&o->sections);
}

static bool read_segments(struct object *o, struct err *e)
{
	const struct elf_header *h = &o->header;
	return elf_read_header(o->file, &o->header, e) &&
	       elf_read_segments(o->file, h->word, h->segments_at, h->segment_count, &o->segments,
				 e);
}

static bool read_sections(struct object *o, struct err *e)
{
	const struct elf_header *h = &o->header;
	SCOPED(buf) table = { 0 };
	if (!reader_add(o->file, h->sections_at, h->section_count * elf_section_size(h->word),
			&table, e))
		return false;
	for (struct cursor c = cursor_at(buf_span(&table), 0); c.rest.len > 0;) {
		struct section s = { .name_at = cursor_le32(&c) };
		s.type = cursor_le32(&c);
		cursor_take(&c, 2 * h->word); /* flags, address */
		s.offset = cursor_le(&c, h->word);
		s.size = cursor_le(&c, h->word);
		s.link = cursor_le32(&c);
		cursor_take(&c, 4 + 2 * h->word);
		if (!VEC_PUSH(&o->sections, e, s))
			return false;
	}
	return true;
}

/* The content of a section; nothing if there is no such section, or it is larger than `limit`. */
static struct span load_section(const struct object *o, uint64_t index, uint64_t limit,
				struct buf *into)
{
	buf_truncate(into, 0);
	const struct section *s = index < o->sections.len ? &o->sections.items[index] : NULL;
	if (!s || s->type == SHT_NOBITS || s->size > limit ||
	    !reader_add(o->file, s->offset, s->size, into, ERR_IGNORED))
		return (struct span){ 0 };
	return buf_span(into);
}

static struct build_id build_id_of(struct span bytes)
{
	struct build_id id = { 0 };
	SCOPED(buf) hex = { 0 };
	text_hex(&hex, bytes);
	if (bytes.len >= 2 && bytes.len <= BUILD_ID_MAX)
		span_copy(buf_span(&hex), id.hex, sizeof id.hex);
	return id;
}

static bool find_build_id(struct span notes, size_t align, struct build_id *out)
{
	struct cursor c = cursor_at(notes, 0);
	for (struct note note; elf_next_note(&c, align, &note);)
		if (note.type == NT_GNU_BUILD_ID && span_is(note.owner, "GNU")) {
			*out = build_id_of(note.body);
			return true;
		}
	return false;
}

bool object_build_id(struct reader file, struct build_id *out, struct err *e)
{
	enum { TRIES_MAX = 16 };
	SCOPED(object) o = { .file = file };
	SCOPED(buf) notes = { 0 };
	size_t tries = 0;
	if (!read_segments(&o, e))
		return false;
	*out = (struct build_id){ 0 };
	VEC_EACH(s, &o.segments) {
		buf_truncate(&notes, 0);
		if (s->type == PT_NOTE && s->stored <= SMALL_SECTION_MAX && tries++ < TRIES_MAX &&
		    reader_add(file, s->offset, s->stored, &notes, ERR_IGNORED) &&
		    find_build_id(buf_span(&notes), s->align == 8 ? 8 : 4, out))
			return true;
	}
	/* A file that dwz made has sections only. */
	if (o.segments.len == 0 && read_sections(&o, ERR_IGNORED))
		for (size_t i = 0; i < o.sections.len; i++)
			if (o.sections.items[i].type == SHT_NOTE && tries++ < TRIES_MAX &&
			    find_build_id(load_section(&o, i, SMALL_SECTION_MAX, &notes), 4, out))
				break;
	return true;
}

bool object_debug_links(struct reader file, struct debug_links *out, struct err *e)
{
	SCOPED(object) o = { .file = file };
	SCOPED(buf) names = { 0 };
	SCOPED(buf) content = { 0 };
	if (!elf_read_header(file, &o.header, e) || !read_sections(&o, e))
		return false;
	*out = (struct debug_links){ 0 };
	const struct span all = load_section(&o, o.header.names_section, TABLE_MAX, &names);
	size_t link_at = SIZE_MAX, shared_at = SIZE_MAX;
	for (size_t i = 0; i < o.sections.len; i++) {
		const struct span name =
			span_string(span_slice(all, o.sections.items[i].name_at, 32));
		if (span_is(name, ".debug_info") || span_is(name, ".zdebug_info"))
			out->has_dwarf = o.sections.items[i].type != SHT_NOBITS;
		link_at = span_is(name, ".gnu_debuglink") ? i : link_at;
		shared_at = span_is(name, ".gnu_debugaltlink") ? i : shared_at;
	}
	const struct span link = load_section(&o, link_at, SMALL_SECTION_MAX, &content);
	span_copy(span_string(link), out->name, sizeof out->name);
	out->crc = (uint32_t)span_le(link, round_up(span_string(link).len + 1, 4), 4);

	struct span shared = load_section(&o, shared_at, SMALL_SECTION_MAX, &content);
	span_copy(span_cut(&shared, '\0'), out->shared_path, sizeof out->shared_path);
	out->shared_id = build_id_of(shared);
	return true;
}

static bool search_symbols(const struct object *o, size_t index, const char *name, uint64_t *value)
{
	SCOPED(buf) table = { 0 };
	SCOPED(buf) text = { 0 };
	const size_t word = o->header.word;
	const size_t size = word == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	const struct span wanted = SPAN(name, strlen(name) + 1);
	const struct span names = load_section(o, o->sections.items[index].link, TABLE_MAX, &text);
	struct cursor c = cursor_at(load_section(o, index, TABLE_MAX, &table), 0);
	while (c.rest.len >= size) {
		const struct span symbol = cursor_take(&c, size);
		*value = span_le(symbol, word, word);
		if (*value &&
		    span_equal(span_slice(names, span_le(symbol, 0, 4), wanted.len), wanted))
			return true;
	}
	return false;
}

bool object_find_symbol(struct reader file, const char *name, uint64_t *offset, struct err *e)
{
	SCOPED(object) o = { .file = file };
	if (!read_segments(&o, e) || !read_sections(&o, e))
		return false;
	const struct segment *first = segments_find(&o.segments, PT_LOAD);
	size_t tables = 0;
	for (size_t i = 0; first && i < o.sections.len && tables < 2; i++) {
		uint64_t value = 0;
		if (o.sections.items[i].type != SHT_DYNSYM &&
		    o.sections.items[i].type != SHT_SYMTAB)
			continue;
		tables++;
		if (search_symbols(&o, i, name, &value)) {
			*offset = value - (first->address - first->offset);
			return true;
		}
	}
	return err_set(e, ENOENT, "it has no symbol %s", name);
}
