#include "analysis/sandboxed/mini_debug.h"

#include <lzma.h>

void mini_debug_release(struct mini_debug *m)
{
	elf_end(TAKE(m->elf));
	buf_release(&m->image);
}

Elf *mini_debug_open(struct mini_debug *m, Elf *binary, uint64_t expanded_max)
{
	enum { STEP = 1 << 16 };
	const struct span packed = section_bytes(elf_find_section(binary, ".gnu_debugdata"));
	lzma_stream stream = { .next_in = packed.data, .avail_in = packed.len };
	lzma_ret result =
		packed.len > 0 ? lzma_stream_decoder(&stream, UINT64_MAX, 0) : LZMA_DATA_ERROR;

	while (result == LZMA_OK && m->image.len < expanded_max &&
	       (stream.next_out = buf_extend(&m->image, STEP))) {
		stream.avail_out = STEP;
		result = lzma_code(&stream, LZMA_FINISH);
		buf_truncate(&m->image, m->image.len - stream.avail_out);
	}
	lzma_end(&stream);
	m->elf = result == LZMA_STREAM_END ? elf_memory((char *)m->image.data, m->image.len) : NULL;
	return m->elf;
}
