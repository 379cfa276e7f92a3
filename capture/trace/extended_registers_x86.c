#include "capture/trace/extended_registers.h"

#include <cpuid.h>
#include <pthread.h>

#include "bundle/elf/header.h"
#include "capture/trace/register_set.h"
#include "capture/trace/xsave_x86.h"

/* Written once, under pthread_once. */
static struct xsave_component components[XSAVE_COMPONENTS];

static void ask_processor(void)
{
	for (unsigned i = 2, flags = 0, unused = 0; i < XSAVE_COMPONENTS; i++)
		__get_cpuid_count(0xd, i, &components[i].size, &components[i].offset, &flags,
				  &unused);
}

const struct xsave_component *xsave_layout(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, ask_processor);
	return components;
}

void registers_prepare(void)
{
	xsave_layout();
}

/* AMD packs the components closer than Intel, and gdb before 14 knows only Intel's places. */
static void add_xsave(struct buf *notes, struct span area)
{
	static const uint32_t intel[] = {
		[2] = 576, [3] = 960, [4] = 1024, [5] = 1088, [6] = 1152, [7] = 1664, [9] = 2688
	};
	const struct xsave_component *layout = xsave_layout();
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

void registers_add_extended(pid_t tid, const struct arch *arch, struct buf *notes)
{
	SCOPED(buf) set = { 0 };
	if (register_set_read(tid, NT_PRFPREG, XSAVE_MAX_SIZE, &set))
		elf_format_note(notes, "CORE", NT_PRFPREG, buf_span(&set));
	if (arch->machine == EM_386 && register_set_read(tid, NT_PRXFPREG, FXSAVE_SIZE, &set))
		elf_format_note(notes, "LINUX", NT_PRXFPREG, buf_span(&set));
	if (register_set_read(tid, NT_X86_XSTATE, XSAVE_MAX_SIZE, &set))
		add_xsave(notes, buf_span(&set));
	notes->failed = notes->failed || set.failed;
}
