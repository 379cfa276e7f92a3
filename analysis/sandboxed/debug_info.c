#include "analysis/sandboxed/debug_info.h"

#include <zstd.h>

#include "base/data/units.h"
#include "bundle/elf/header.h"

enum { COMPRESSED_WITH_ZSTD = 2 };

void debug_info_release(struct debug_info *d)
{
	dwarf_end(d->dwarf);
	elf_end(d->elf);
	buf_release(&d->image);
	VEC_EACH(buffer, &d->buffers)
		free(*buffer);
	VEC_RELEASE(&d->buffers);
	*d = (struct debug_info){ 0 };
}

Elf_Scn *debug_section_find(Elf *elf, const char *name)
{
	Elf_Scn *section = elf_find_section(elf, phrase_format(".debug_%s", name).text);

	return section ? section : elf_find_section(elf, phrase_format(".zdebug_%s", name).text);
}

static struct span expand_zstd(struct debug_info *d, struct span packed, size_t size)
{
	SCOPED_FREE void *plain = malloc(size);

	if (!plain || ZSTD_decompress(plain, size, packed.data, packed.len) != size ||
	    !VEC_PUSH(&d->buffers, ERR_IGNORED, plain))
		return (struct span){ 0 };
	return SPAN(TAKE(plain), size);
}

static bool read_section(struct debug_info *d, Elf *elf, const char *name, uint64_t expanded_max)
{
	Elf_Scn *section = debug_section_find(elf, name);
	const struct span stored = section_bytes(section);
	struct cursor gnu_header = cursor_at(stored, 0);
	const bool is_gnu = span_is(cursor_take(&gnu_header, 4), "ZLIB");
	GElf_Chdr header = { .ch_size = is_gnu ? cursor_be(&gnu_header, 8) : 0 };
	const bool is_compressed = gelf_getchdr(section, &header);

	d->expanded_bytes = add_capped(d->expanded_bytes, header.ch_size);
	if (d->expanded_bytes > expanded_max)
		return false;
	if (header.ch_type == COMPRESSED_WITH_ZSTD)
		debug_info_add(
			d, name,
			expand_zstd(d,
				    span_from(stored, gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT)),
				    header.ch_size));
	else if ((is_compressed ? elf_compress(section, 0, 0)
		  : is_gnu	? elf_compress_gnu(section, 0, 0)
				: 0) >= 0)
		debug_info_add(d, name, section_bytes(section));
	return true;
}

bool debug_info_read(struct debug_info *d, Elf *elf, const char *const *names,
		     uint64_t expanded_max)
{
	for (; *names; names++)
		if (!read_section(d, elf, *names, expanded_max))
			return false;
	return true;
}

void debug_info_add(struct debug_info *d, const char *name, struct span bytes)
{
	if (bytes.len > 0 && d->count < DEBUG_SECTIONS_MAX)
		d->sections[d->count++] = (struct debug_section){ name, bytes };
}

struct span debug_info_section(const struct debug_info *d, const char *name)
{
	for (size_t i = 0; i < d->count; i++)
		if (strcmp(d->sections[i].name, name) == 0)
			return d->sections[i].bytes;
	return (struct span){ 0 };
}

static void format_section(struct buf *out, size_t word, size_t name_at, uint32_t type,
			   size_t offset, size_t size)
{
	buf_add_le(out, name_at, 4);
	buf_add_le(out, type, 4);
	buf_add_zeros(out, 2 * word);
	buf_add_le(out, offset, word);
	buf_add_le(out, size, word);
	buf_add_zeros(out, 8 + 2 * word);
}

/* An ELF file with a null section, ours, which are empty, and the table of their names. */
static void format_image(struct debug_info *d, size_t word, uint16_t machine)
{
	const struct elf_header h = { word,
				      ET_REL,
				      machine,
				      .sections_at = elf_header_size(word),
				      .section_count = d->count + 2,
				      .names_section = d->count + 1 };
	SCOPED(buf) names = { 0 };

	elf_format_header(&d->image, &h);
	buf_add_zeros(&d->image, elf_section_size(word));
	buf_add_byte(&names, 0);
	for (size_t i = 0; i < d->count; i++) {
		format_section(&d->image, word, names.len, SHT_PROGBITS, 0, 0);
		buf_printf(&names, ".debug_%s%c", d->sections[i].name, 0);
	}
	format_section(&d->image, word, 0, SHT_STRTAB, d->image.len + elf_section_size(word),
		       names.len);
	buf_add(&d->image, buf_span(&names));
}

Dwarf *debug_info_open(struct debug_info *d, Elf *like)
{
	GElf_Ehdr header;

	if (d->count == 0 || !gelf_getehdr(like, &header))
		return NULL;
	format_image(d, elf_word(like), header.e_machine);
	d->elf = d->image.failed ? NULL : elf_memory((char *)d->image.data, d->image.len);
	for (size_t i = 0; i < d->count; i++) {
		Elf_Scn *section = elf_getscn(d->elf, i + 1);
		/* Older versions of libdw read the first of these, and newer ones the second. */
		Elf_Data *const views[] = { elf_getdata(section, NULL),
					    elf_rawdata(section, NULL) };
		ARRAY_EACH(data, views) {
			if (!*data)
				return NULL;
			(*data)->d_buf = pointer_of((uintptr_t)d->sections[i].bytes.data);
			(*data)->d_size = d->sections[i].bytes.len;
		}
	}
	d->dwarf = dwarf_begin_elf(d->elf, DWARF_C_READ, NULL);
	return d->dwarf;
}

Dwarf *debug_info_open_units(struct debug_info *d, Elf *elf, uint64_t expanded_max)
{
	static const char *const names[] = { "info",	 "abbrev",   "aranges",	    "line",
					     "line_str", "str",	     "str_offsets", "addr",
					     "ranges",	 "rnglists", NULL };

	return debug_info_read(d, elf, names, expanded_max) ? debug_info_open(d, elf) : NULL;
}
