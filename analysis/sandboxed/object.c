#include "analysis/sandboxed/object.h"

#include <elfutils/libdwelf.h>

#include "analysis/sandboxed/debug_info.h"
#include "analysis/sandboxed/protocol.h"

static uint8_t content_of(Elf *elf)
{
	size_t segments = 0, sections = 0;

	elf_getphdrnum(elf, &segments);
	elf_getshdrnum(elf, &sections);
	return (sections == 0 || elf_find_section(elf, ".text") ? HAS_CODE : 0) |
	       (debug_section_find(elf, "info") ? HAS_DWARF : 0) |
	       (elf_find_section(elf, ".symtab") || debug_section_find(elf, "frame")
			? HAS_SYMBOLS_OR_FRAMES
			: 0) |
	       (debug_section_find(elf, "addr") ? HAS_ADDRESS_TABLE : 0) |
	       (segments > 0 ? HAS_SEGMENTS : 0);
}

void object_answer_debug_links(Elf *elf, struct buf *answer)
{
	const void *id = NULL;
	GElf_Word crc = 0;

	if (!elf)
		return;
	const ssize_t id_len = dwelf_elf_gnu_build_id(elf, &id);
	struct span shared = section_bytes(elf_find_section(elf, ".gnu_debugaltlink"));
	message_add_text(answer, SPAN(id, (size_t)MAX(id_len, 0)));
	message_add_text(answer, span_of(dwelf_elf_gnu_debuglink(elf, &crc)));
	buf_add_le(answer, crc, 4);
	message_add_text(answer, span_cut(&shared, '\0'));
	message_add_text(answer, shared);
	buf_add_byte(answer, content_of(elf));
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
