#include "bundle/elf/core.h"

#include <inttypes.h>

void core_layout_release(struct core_layout *l)
{
	segments_release(&l->loads);
	buf_release(&l->trailer);
	*l = (struct core_layout){ 0 };
}

static int by_address(const void *a, const void *b)
{
	return compare_u64(((const struct segment *)a)->address,
			   ((const struct segment *)b)->address);
}

static void format_trailer(struct buf *out, size_t word, uint64_t segment_count)
{
	buf_add_zeros(out, 8 + 3 * word);
	buf_add_le(out, 1, word); /* the number of sections */
	buf_add_zeros(out, 4);
	buf_add_le(out, segment_count, 4);
	buf_add_zeros(out, 2 * word);
}

/* The true count is in the trailer, but the table also ends where the first content begins. */
static bool count_segments(struct reader file, struct elf_header *h, struct err *e)
{
	SCOPED(segments) first = { 0 };
	if (h->segment_count != PN_XNUM)
		return true;
	if (!elf_read_segments(file, h->word, h->segments_at, 2, &first, e))
		return false;
	const uint64_t content = MIN(first.items[0].offset, first.items[1].offset);
	h->segment_count = subtract_capped(content, h->segments_at) / elf_segment_size(h->word);
	return h->segment_count <= CORE_SEGMENTS_MAX ||
	       err_set(e, ENOEXEC, "it has more than the limit of %" PRIu64 " segments",
		       CORE_SEGMENTS_MAX);
}

/* This comes first, since we read no other header of a big-endian file. */
static bool check_processor(struct reader file, struct err *e)
{
	static const struct {
		uint16_t machine;
		const char *names[2]; /* of 32 and 64 bits */
	} known[] = { { EM_X86_64, { "x32", "x86-64" } },
		      { EM_AARCH64, { "arm64 ILP32", "arm64 (aarch64)" } },
		      { EM_ARM, { "32-bit arm" } },
		      { EM_RISCV, { "riscv32", "riscv64" } },
		      { EM_PPC, { "ppc" } },
		      { EM_PPC64, { NULL, "ppc64" } },
		      { EM_S390, { "s390", "s390x" } },
		      { EM_MIPS, { "mips", "mips64" } },
		      { EM_SPARC, { "sparc" } },
		      { EM_SPARCV9, { NULL, "sparc64" } },
		      { EM_68K, { "m68k" } },
		      { 258, { "loongarch32", "loongarch64" } } };
	uint8_t start[EI_NIDENT + 4];

	if (!reader_read(file, 0, start, sizeof start, ERR_IGNORED) ||
	    !span_starts(SPAN_OF_ARRAY(start), ELFMAG))
		return true;
	const bool is_big_endian = start[EI_DATA] == ELFDATA2MSB,
		   is_wide = start[EI_CLASS] == ELFCLASS64;
	struct cursor c = cursor_at(SPAN_OF_ARRAY(start), EI_NIDENT);
	const uint64_t type = (is_big_endian ? cursor_be : cursor_le)(&c, 2);
	const uint64_t machine = (is_big_endian ? cursor_be : cursor_le)(&c, 2);
	if (type != ET_CORE || (!is_big_endian && arch_find(machine, is_wide ? 8 : 4)))
		return true;
	const char *name = "another processor";
	ARRAY_EACH(each, known)
		if (each->machine == machine && each->names[is_wide])
			name = each->names[is_wide];
	return err_set(e, ENOEXEC,
		       "it is a core of %s%s (ELF machine %" PRIu64
		       "), and we read only those of x86-64, i386 and arm64",
		       is_big_endian ? "big-endian " : "", name, machine);
}

bool core_read_layout(struct reader file, struct core_layout *out, struct err *e)
{
	struct elf_header h;
	SCOPED(segments) all = { 0 };
	SCOPED(core_layout) l = { 0 };
	if (!check_processor(file, e) || !elf_read_header(file, &h, e))
		return false;
	if (h.type != ET_CORE)
		return err_set(e, ENOEXEC, "it is an ELF file, but not a core");
	l.arch = arch_find(h.machine, h.word);
	if (!count_segments(file, &h, e) ||
	    !elf_read_segments(file, h.word, h.segments_at, h.segment_count, &all, e))
		return false;
	const struct segment *notes = segments_find(&all, PT_NOTE);
	if (!notes || notes->stored > CORE_NOTES_MAX)
		return err_set(e, ENOEXEC,
			       "it has no notes, or more than the limit of %" PRIu64 " MiB",
			       CORE_NOTES_MAX / MIB);
	l.notes = *notes;
	l.notes_place = (size_t)(notes - all.items);
	l.size = h.segments_at + h.segment_count * elf_segment_size(h.word);
	VEC_EACH(s, &all) {
		l.size = MAX(l.size, s->stored > 0 ? s->offset + s->stored : 0);
		l.has_other_content |= s != notes && s->type != PT_LOAD && s->stored > 0;
		if (s->type == PT_LOAD && !VEC_PUSH(&l.loads, e, *s))
			return false;
	}
	VEC_SORT(&l.loads, by_address);
	if (h.section_count > 0)
		l.size = MAX(l.size,
			     add_capped(h.sections_at, h.section_count * elf_section_size(h.word)));
	if (h.segment_count >= PN_XNUM) {
		l.trailer_at = h.sections_at;
		format_trailer(&l.trailer, h.word, h.segment_count);
	}
	if (!buf_check(&l.trailer, e))
		return false;
	*out = TAKE(l);
	return true;
}

bool core_make_layout(struct core_layout *l, struct span notes, struct buf *head, struct err *e)
{
	const size_t word = l->arch->word;
	const uint64_t count = l->loads.len + 1;
	struct elf_header h = { .word = word,
				.type = ET_CORE,
				.machine = l->arch->machine,
				.segments_at = elf_header_size(word),
				.segment_count = MIN(count, PN_XNUM) };
	l->notes = (struct segment){ .type = PT_NOTE,
				     .stored = notes.len,
				     .align = 4,
				     .offset = h.segments_at + count * elf_segment_size(word) };
	l->size = round_up(l->notes.offset + notes.len, PAGE_BYTES);
	VEC_EACH(s, &l->loads) {
		s->type = PT_LOAD;
		s->align = PAGE_BYTES;
		s->offset = l->size;
		l->size += s->stored;
	}
	if (count >= PN_XNUM) {
		h.sections_at = l->trailer_at = l->size;
		h.section_count = 1;
		format_trailer(&l->trailer, word, count);
		l->size += l->trailer.len;
	}
	elf_format_header(head, &h);
	elf_format_segment(head, word, &l->notes);
	VEC_EACH(s, &l->loads)
		elf_format_segment(head, word, s);
	buf_add(head, notes);
	buf_pad(head, PAGE_BYTES);
	return buf_check(head, e) && buf_check(&l->trailer, e);
}

static bool read_memory(void *context, uint64_t address, uint8_t *into, size_t len, struct err *e)
{
	const struct core_memory *m = context;
	while (len > 0) {
		const struct segment *s = VEC_FLOOR(&m->layout->loads, address, address);
		if (!s || address - s->address >= s->stored)
			return err_set(e, ENODATA, "the core does not hold that address");
		const size_t piece = MIN(len, s->stored - (address - s->address));
		if (!reader_read(m->file, s->offset + (address - s->address), into, piece, e))
			return false;
		address += piece;
		into += piece;
		len -= piece;
	}
	return true;
}

struct reader core_memory_reader(struct core_memory *m)
{
	return (struct reader){ read_memory, m };
}
