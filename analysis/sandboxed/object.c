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

void object_answer_symbol(Elf *elf, struct span name, struct buf *answer)
{
	const uint64_t value = elf_find_symbol(elf, name);

	if (value != 0)
		buf_add_le(answer, value - elf_link_address(elf), 8);
}
