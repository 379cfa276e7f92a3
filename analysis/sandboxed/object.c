#include "analysis/sandboxed/object.h"

#include <elfutils/libdwelf.h>

#include "analysis/sandboxed/protocol.h"

/* NULL if there is no such section, or its content is in another file. */
static Elf_Scn *find_section(Elf *elf, const char *name)
{
	size_t names = 0;
	GElf_Shdr header;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    span_is(span_of(elf_strptr(elf, names, header.sh_name)), name))
			return section;
	return NULL;
}

static struct span section_bytes(Elf *elf, const char *name)
{
	const Elf_Data *data = elf_rawdata(find_section(elf, name), NULL);

	return data && data->d_buf ? SPAN(data->d_buf, data->d_size) : (struct span){ 0 };
}

void object_answer_debug_links(Elf *elf, struct buf *answer)
{
	const void *id = NULL;
	GElf_Word crc = 0;

	if (!elf)
		return;
	const ssize_t id_len = dwelf_elf_gnu_build_id(elf, &id);
	struct span shared = section_bytes(elf, ".gnu_debugaltlink");
	message_add_text(answer, SPAN(id, (size_t)MAX(id_len, 0)));
	message_add_text(answer, span_of(dwelf_elf_gnu_debuglink(elf, &crc)));
	buf_add_le(answer, crc, 4);
	message_add_text(answer, span_cut(&shared, '\0'));
	message_add_text(answer, shared);
	buf_add_byte(answer, find_section(elf, ".debug_info") || find_section(elf, ".zdebug_info"));
}

/* The symbol's value; 0 if this section is no symbol table, or does not define it. */
static uint64_t search_table(Elf *elf, Elf_Scn *section, struct span name)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!gelf_getshdr(section, &header) ||
	    (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB))
		return 0;
	Elf_Data *table = elf_getdata(section, NULL);
	for (int i = 0; gelf_getsym(table, i, &symbol); i++)
		if (symbol.st_value != 0 &&
		    span_equal(span_of(elf_strptr(elf, header.sh_link, symbol.st_name)), name))
			return symbol.st_value;
	return 0;
}

void object_answer_symbol(Elf *elf, struct span name, struct buf *answer)
{
	uint64_t value = 0;

	for (Elf_Scn *section = NULL;
	     value == 0 && name.len > 0 && (section = elf_nextscn(elf, section));)
		value = search_table(elf, section, name);
	if (value != 0)
		buf_add_le(answer, value - elf_link_address(elf), 8);
}
