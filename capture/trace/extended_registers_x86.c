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

void registers_add_extended(pid_t tid, const struct arch *arch, struct buf *notes)
{
	SCOPED(buf) set = { 0 };
	if (register_set_read(tid, NT_PRFPREG, XSAVE_MAX_SIZE, &set))
		elf_format_note(notes, "CORE", NT_PRFPREG, buf_span(&set));
	if (arch->machine == EM_386 && register_set_read(tid, NT_PRXFPREG, FXSAVE_SIZE, &set))
		elf_format_note(notes, "LINUX", NT_PRXFPREG, buf_span(&set));
	if (register_set_read(tid, NT_X86_XSTATE, XSAVE_MAX_SIZE, &set))
		xsave_format_note(notes, buf_span(&set), xsave_layout());
	notes->failed = notes->failed || set.failed;
}
