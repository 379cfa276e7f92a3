#include "bundle/elf/link_map.h"

enum { DYNAMIC_ENTRIES_MAX = 1024, NAMESPACES_MAX = 16 };

/* The fields of struct r_debug and struct link_map, in words. */
enum { DEBUG_FIRST = 1, DEBUG_NEXT = 5, LINK_NAME = 1, LINK_DYNAMIC, LINK_NEXT, LINK_WORDS = 5 };

static uint64_t find_debug(struct reader memory, size_t word, uint64_t at)
{
	uint64_t tag = 0, value = 0;

	for (size_t i = 0; i < DYNAMIC_ENTRIES_MAX; i++, at += 2 * word) {
		if (!reader_le(memory, at, word, &tag) || tag == DT_NULL)
			break;
		if (tag == DT_DEBUG && reader_le(memory, at + word, word, &value))
			return value;
	}
	return 0;
}

static void walk_list(struct reader memory, size_t word, uint64_t link, struct link_visitor visitor)
{
	for (size_t i = 0; link != 0 && i < LINK_MAP_MAX; i++) {
		uint8_t bytes[LINK_WORDS * sizeof(uint64_t)];
		const struct span fields = SPAN_OF_ARRAY(bytes);
		SCOPED(buf) name = { 0 };
		if (!reader_read(memory, link, bytes, LINK_WORDS * word, ERR_IGNORED))
			return;
		if (!reader_add_string(memory, span_le(fields, LINK_NAME * word, word), PATH_MAX,
				       &name))
			buf_truncate(&name, 0);
		if (!visitor.visit(visitor.context,
				   (struct link_entry){ span_le(fields, 0, word),
							span_le(fields, LINK_DYNAMIC * word, word),
							buf_text(&name) }))
			return;
		link = span_le(fields, LINK_NEXT * word, word);
	}
}

bool link_map_walk(struct reader memory, size_t word, uint64_t dynamic, struct link_visitor visitor)
{
	const uint64_t first = find_debug(memory, word, dynamic);
	uint64_t debug = first;
	for (size_t i = 0; debug != 0 && i < NAMESPACES_MAX; i++) {
		uint64_t version = 0, link = 0;
		if (!reader_le(memory, debug, 4, &version) ||
		    !reader_le(memory, debug + DEBUG_FIRST * word, word, &link))
			break;
		walk_list(memory, word, link, visitor);
		/* From version 2, each namespace of dlmopen has a list. */
		if (version < 2 || !reader_le(memory, debug + DEBUG_NEXT * word, word, &debug))
			break;
	}
	return first != 0;
}
