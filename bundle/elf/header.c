#include "bundle/elf/header.h"

void segments_release(struct segments *s)
{
	VEC_RELEASE(s);
}

bool elf_starts_at(struct reader r, uint64_t offset)
{
	uint8_t magic[SELFMAG];
	return reader_read(r, offset, magic, sizeof magic, ERR_IGNORED) &&
	       span_is(SPAN_OF_ARRAY(magic), ELFMAG);
}

bool elf_read_header(struct reader file, struct elf_header *out, struct err *e)
{
	uint8_t bytes[sizeof(Elf64_Ehdr)];
	if (!reader_read(file, 0, bytes, sizeof bytes, e))
		return e->code == ENODATA ? err_set(e, ENOEXEC, "it is too short for an ELF file")
					  : false;
	if (!span_starts(SPAN_OF_ARRAY(bytes), ELFMAG))
		return err_set(e, ENOEXEC, "it is not an ELF file");
	if (bytes[EI_DATA] != ELFDATA2LSB ||
	    (bytes[EI_CLASS] != ELFCLASS32 && bytes[EI_CLASS] != ELFCLASS64))
		return err_set(e, ENOEXEC, "it is not a little-endian ELF file of 32 or 64 bits");

	struct elf_header h = { .word = bytes[EI_CLASS] == ELFCLASS64 ? 8 : 4 };
	struct cursor c = cursor_at(SPAN_OF_ARRAY(bytes), EI_NIDENT);
	h.type = (uint16_t)cursor_le(&c, 2);
	h.machine = (uint16_t)cursor_le(&c, 2);
	cursor_take(&c, 4); /* version */
	h.entry = cursor_le(&c, h.word);
	h.segments_at = cursor_le(&c, h.word);
	h.sections_at = cursor_le(&c, h.word);
	cursor_take(&c, 4 + 2); /* flags, our own size */
	const uint64_t segment_size = cursor_le(&c, 2);
	h.segment_count = cursor_le(&c, 2);
	const uint64_t section_size = cursor_le(&c, 2);
	h.section_count = cursor_le(&c, 2);
	h.names_section = cursor_le(&c, 2);
	if ((h.segment_count > 0 && segment_size != elf_segment_size(h.word)) ||
	    (h.section_count > 0 && section_size != elf_section_size(h.word)))
		return err_set(e, ENOEXEC, "its ELF header gives impossible record sizes");
	*out = h;
	return true;
}

static struct segment take_segment(struct cursor *c, size_t word)
{
	struct segment s = { .type = cursor_le32(c) };
	if (word == 8)
		s.flags = cursor_le32(c);
	s.offset = cursor_le(c, word);
	s.address = cursor_le(c, word);
	cursor_take(c, word);
	s.stored = cursor_le(c, word);
	s.size = cursor_le(c, word);
	if (word == 4)
		s.flags = cursor_le32(c);
	s.align = cursor_le(c, word);
	return s;
}

bool elf_read_segments(struct reader file, size_t word, uint64_t at, uint64_t count,
		       struct segments *out, struct err *e)
{
	SCOPED(buf) table = { 0 };
	if (!reader_add(file, at, count * elf_segment_size(word), &table, e))
		return e->code == ENODATA
			       ? err_set(e, ENOEXEC, "it ends within its program headers")
			       : false;
	for (struct cursor c = cursor_at(buf_span(&table), 0); c.rest.len > 0;) {
		const struct segment s = take_segment(&c, word);
		if (s.stored > UINT64_MAX - s.offset ||
		    MAX(s.size, s.stored) > UINT64_MAX - s.address)
			return err_set(e, ENOEXEC, "one of its segments has an impossible size");
		if (!VEC_PUSH(out, e, s))
			return false;
	}
	return true;
}

const struct segment *segments_find(const struct segments *s, uint32_t type)
{
	VEC_EACH(segment, s)
		if (segment->type == type)
			return segment;
	return NULL;
}

bool elf_next_note(struct cursor *c, size_t align, struct note *out)
{
	enum { NOTE_HEADER = 12 };
	if (c->rest.len == 0)
		return false;
	const uint64_t owner_len = cursor_le32(c);
	const uint64_t body_len = cursor_le32(c);
	out->type = cursor_le32(c);
	out->owner =
		span_string(cursor_take(c, round_up(NOTE_HEADER + owner_len, align) - NOTE_HEADER));
	out->body = cursor_take(c, body_len);
	cursor_take(c, MIN(round_up(body_len, align) - body_len, c->rest.len));
	return !c->overrun;
}

void elf_format_header(struct buf *out, const struct elf_header *h)
{
	buf_add_text(out, ELFMAG);
	buf_add_byte(out, h->word == 8 ? ELFCLASS64 : ELFCLASS32);
	buf_add_byte(out, ELFDATA2LSB);
	buf_add_byte(out, EV_CURRENT);
	buf_add_zeros(out, EI_NIDENT - EI_OSABI);
	buf_add_le(out, h->type, 2);
	buf_add_le(out, h->machine, 2);
	buf_add_le(out, EV_CURRENT, 4);
	buf_add_zeros(out, h->word);
	buf_add_le(out, h->segments_at, h->word);
	buf_add_le(out, h->sections_at, h->word);
	buf_add_zeros(out, 4);
	buf_add_le(out, elf_header_size(h->word), 2);
	buf_add_le(out, elf_segment_size(h->word), 2);
	buf_add_le(out, h->segment_count, 2);
	buf_add_le(out, h->section_count > 0 ? elf_section_size(h->word) : 0, 2);
	buf_add_le(out, h->section_count, 2);
	buf_add_le(out, h->names_section, 2);
}

void elf_format_segment(struct buf *out, size_t word, const struct segment *s)
{
	buf_add_le(out, s->type, 4);
	if (word == 8)
		buf_add_le(out, s->flags, 4);
	buf_add_le(out, s->offset, word);
	buf_add_le(out, s->address, word);
	buf_add_zeros(out, word);
	buf_add_le(out, s->stored, word);
	buf_add_le(out, s->size, word);
	if (word == 4)
		buf_add_le(out, s->flags, 4);
	buf_add_le(out, s->align, word);
}

void elf_format_note(struct buf *out, const char *owner, uint32_t type, struct span body)
{
	buf_add_le(out, strlen(owner) + 1, 4);
	buf_add_le(out, body.len, 4);
	buf_add_le(out, type, 4);
	buf_add(out, SPAN(owner, strlen(owner) + 1));
	buf_pad(out, 4);
	buf_add(out, body);
	buf_pad(out, 4);
}
