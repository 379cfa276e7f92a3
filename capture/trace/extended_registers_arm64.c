#include "bundle/elf/notes.h"
#include "capture/trace/extended_registers.h"
#include "capture/trace/register_set.h"

/* Of SVE with vectors of 2,048 bits, which is the most that the architecture allows. */
enum { SET_SIZE_MAX = 9 * 1024, SET_TAGGED_ADDRESS_CONTROL = 0x409 };

void registers_prepare(void)
{
}

/* The kernel refuses each set that the processor lacks. */
void registers_add_extended(pid_t tid, const struct arch *arch, struct buf *notes)
{
	static const uint32_t sets[] = { NT_ARM_TLS, NT_ARM_SVE, NOTE_ARM_SIGNATURE_MASK,
					 SET_TAGGED_ADDRESS_CONTROL };
	SCOPED(buf) set = { 0 };

	(void)arch;
	if (register_set_read(tid, NT_PRFPREG, SET_SIZE_MAX, &set))
		elf_format_note(notes, "CORE", NT_PRFPREG, buf_span(&set));
	ARRAY_EACH(type, sets)
		if (register_set_read(tid, *type, SET_SIZE_MAX, &set))
			elf_format_note(notes, "LINUX", *type, buf_span(&set));
	notes->failed = notes->failed || set.failed;
}
