#include "bundle/elf/arch.h"

#include <elf.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>

enum { TRAP_PAGE_FAULT = 14, FLAG_RESUME = 1 << 16, USER_DATA = 0x2b };

static int signal_of_trap(uint64_t trap)
{
	static const int signals[] = {
		[0] = SIGFPE,	[6] = SIGILL,  [12] = SIGBUS, [13] = SIGSEGV,
		[14] = SIGSEGV, [16] = SIGFPE, [17] = SIGBUS, [19] = SIGFPE
	};
	return trap < ARRAY_LEN(signals) ? signals[trap] : 0;
}

/*
 * The trap number may be left over from an earlier fault, and the siginfo is filled in only under
 * SA_SIGINFO. So a fault is believed only if the two agree, or if the resume flag is set, which
 * only a fault does.
 */
static void judge_fault(struct signal_frame *f, uint64_t trap, uint64_t flags, uint64_t cr2,
			struct span siginfo)
{
	const int32_t number = (int32_t)span_le(siginfo, 0, 4);
	const int32_t code = (int32_t)span_le(siginfo, 8, 4);
	const int expected = signal_of_trap(trap);
	const bool agrees = code > 0 && code <= SI_KERNEL &&
			    (number == expected || (trap == TRAP_PAGE_FAULT && number == SIGBUS));
	if (expected != 0 && (agrees || (flags & FLAG_RESUME))) {
		f->fault = agrees ? number : expected;
		f->has_address = trap == TRAP_PAGE_FAULT;
		f->address = cr2;
	}
}

static bool read_signal_frame_64(struct span stack, struct signal_frame *out)
{
	/* The NT_PRSTATUS slot of each register of a sigcontext, from r8 to rip. */
	static const uint8_t slots[] = { 9, 8, 7, 6, 3, 2, 1, 0, 14, 13, 4, 5, 12, 10, 11, 19, 16 };
	const struct span context = span_from(stack, 48);
	const uint64_t selectors = span_le(context, 18 * sizeof(uint64_t), 8);
	if ((span_le(stack, 8, 8) | 1) != 7 || span_le(stack, 16, 8) != 0 ||
	    (selectors & 0xffff) != 0x33 || selectors >> 48 != USER_DATA)
		return false;
	*out = (struct signal_frame){ 0 };
	struct cursor c = cursor_at(context, 0);
	ARRAY_EACH(slot, slots)
		out->interrupted.slots[*slot] = cursor_le(&c, 8);
	const uint64_t flags = cursor_le(&c, 8);
	judge_fault(out, span_le(context, 20 * sizeof(uint64_t), 8), flags,
		    span_le(context, 22 * sizeof(uint64_t), 8), span_from(stack, 312));
	return true;
}

static bool read_context_32(struct span context, struct span siginfo, struct signal_frame *out)
{
	/* The NT_PRSTATUS slot of each register of a 32-bit sigcontext, from edi to eax. */
	static const uint8_t slots[] = { 4, 3, 5, 15, 0, 2, 1, 6 };
	if (span_le(context, 60, 2) != 0x23 || span_le(context, 72, 2) != USER_DATA ||
	    span_le(context, 28, 4) != span_le(context, 68, 4))
		return false;
	*out = (struct signal_frame){ .interrupted.slots[12] = span_le(context, 56, 4) };
	struct cursor c = cursor_at(context, 16);
	ARRAY_EACH(slot, slots)
		out->interrupted.slots[*slot] = cursor_le32(&c);
	judge_fault(out, span_le(context, 48, 4), span_le(context, 64, 4), span_le(context, 84, 4),
		    siginfo);
	return true;
}

static bool read_signal_frame_32(struct span stack, struct signal_frame *out)
{
	const uint64_t number = span_le(stack, 4, 4);
	const bool has_siginfo = span_le(stack, 16, 4) == number &&
				 span_le(stack, 12, 4) == span_le(stack, 8, 4) + 128;
	if (number == 0 || number >= NSIG)
		return false;
	return has_siginfo ? read_context_32(span_from(stack, 164), span_from(stack, 16), out)
			   : read_context_32(span_from(stack, 8), (struct span){ 0 }, out);
}

static const struct arch arches[] = {
	{ .name = "x86_64",
	  .platform = "x86_64",
	  .machine = EM_X86_64,
	  .word = 8,
	  .id_width = 4,
	  .register_count = 27,
	  .pc_slot = 16,
	  .sp_slot = 19,
	  .fp_slot = 4,
	  .syscall_slot = 15,
	  .tls_slot = 21,
	  .dwarf_count = 17,
	  .dwarf_slots = { 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16 },
	  .read_signal_frame = read_signal_frame_64,
	  .seccomp_arch = SCMP_ARCH_X86_64 },
	{ .name = "i386",
	  .platform = "i686",
	  .seccomp_arch = SCMP_ARCH_X86,
	  .machine = EM_386,
	  .word = 4,
	  .id_width = 2,
	  .register_count = 17,
	  .pc_slot = 12,
	  .sp_slot = 15,
	  .fp_slot = 5,
	  .syscall_slot = 11,
	  .dwarf_count = 9,
	  .dwarf_slots = { 6, 1, 2, 0, 15, 5, 3, 4, 12 },
	  .read_signal_frame = read_signal_frame_32 },
};

const struct arch *arch_find(uint64_t machine, size_t word)
{
	ARRAY_EACH(arch, arches)
		if (arch->machine == machine && arch->word == word)
			return arch;
	return NULL;
}

const struct arch *arch_of_register_size(size_t size)
{
	ARRAY_EACH(arch, arches)
		if (arch->register_count * arch->word == size)
			return arch;
	return NULL;
}

const struct arch *arch_native(void)
{
	return &arches[0];
}

const struct arch *arch_named(const char *name)
{
	ARRAY_EACH(arch, arches)
		if (span_is(span_of(name), arch->platform))
			return arch;
	return NULL;
}

uint64_t arch_futex_of(const struct arch *arch, const struct registers *registers)
{
	enum { RDI_SLOT = 14, EBX_SLOT = 0 };
	const int futex = seccomp_syscall_resolve_name_arch(arch->seccomp_arch, "futex");

	return registers->slots[arch->syscall_slot] == (uint64_t)futex
		       ? registers->slots[arch->word == 8 ? RDI_SLOT : EBX_SLOT]
		       : 0;
}

uint64_t arch_endless_futex_of(const struct arch *arch, const struct registers *registers)
{
	enum { R10_SLOT = 7, ESI_SLOT = 3 };

	return registers->slots[arch->word == 8 ? R10_SLOT : ESI_SLOT] == 0
		       ? arch_futex_of(arch, registers)
		       : 0;
}

struct phrase arch_syscall_name(const struct arch *arch, uint64_t number)
{
	/* The number comes from a register. If it is no system call's, it may be private data. */
	enum { CALLS_MAX = 1024 };
	SCOPED_FREE char *name =
		arch && number < CALLS_MAX
			? seccomp_syscall_resolve_num_arch(arch->seccomp_arch, (int)number)
			: NULL;
	struct phrase phrase = { "unknown" };

	if (name)
		span_copy(span_of(name), phrase.text, sizeof phrase.text);
	else if (number < CALLS_MAX)
		snprintf(phrase.text, sizeof phrase.text, "%lu", number);
	return phrase;
}
