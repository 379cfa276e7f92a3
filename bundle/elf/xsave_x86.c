#include "bundle/elf/xsave_x86.h"

#include "bundle/elf/header.h"

void xsave_format_note(struct buf *notes, struct span area, const struct xsave_component *layout)
{
	static const uint32_t intel[] = {
		[2] = 576, [3] = 960, [4] = 1024, [5] = 1088, [6] = 1152, [7] = 1664, [9] = 2688
	};
	const uint64_t enabled = span_le(area, XSAVE_SOFTWARE_AT, 8);
	SCOPED(buf) moved = { 0 };
	buf_add(&moved, span_slice(area, 0, XSAVE_MIN_SIZE));
	for (size_t i = 2; i < ARRAY_LEN(intel); i++)
		if (enabled >> i & 1) {
			buf_add_zeros(&moved, subtract_capped(intel[i], moved.len));
			buf_add(&moved, span_slice(area, layout[i].offset, layout[i].size));
		}
	const bool has_newer = enabled >> ARRAY_LEN(intel) != 0;
	elf_format_note(notes, "LINUX", NT_X86_XSTATE, has_newer ? area : buf_span(&moved));
	notes->failed = notes->failed || moved.failed;
}

/* Only its size tells: it ends with the protection keys, or with AVX-512 if those are off. */
const struct xsave_component *xsave_amd_layout(struct span area)
{
	static const struct xsave_component amd[XSAVE_COMPONENTS] = { [2] = { 576, 256 },
								      [5] = { 832, 64 },
								      [6] = { 896, 512 },
								      [7] = { 1408, 1024 },
								      [9] = { 2432, 8 } };

	return area.len == amd[9].offset + amd[9].size || area.len == amd[7].offset + amd[7].size
		       ? amd
		       : NULL;
}
