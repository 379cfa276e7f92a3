#include <elf.h>
#include <seccomp.h>
#include <signal.h>

#include "bundle/elf/processor.h"

enum { SIGNAL_FRAME_SIZE = 440 };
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

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.platform = "x86_64",
	.machine = EM_X86_64,
	.seccomp_arch = SCMP_ARCH_X86_64,
	.word = 8,
	.id_width = 4,
	.register_count = 27,
	.pc_slot = 16,
	.sp_slot = 19,
	.fp_slot = 4,
	.syscall_slot = 15,
	.argument_slots = { 14, 13, 12, 7 },
	.tls_slot = 21,
	.address_bits = 47,
	.read_signal_frame = read_signal_frame_64,
	.signal_frame_size = SIGNAL_FRAME_SIZE,
	.dwarf_count = 17,
	.dwarf_slots = { 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16 },
};

const struct arch arch_i386 = {
	.name = "i386",
	.platform = "i686",
	.machine = EM_386,
	.seccomp_arch = SCMP_ARCH_X86,
	.word = 4,
	.id_width = 2,
	.register_count = 17,
	.pc_slot = 12,
	.sp_slot = 15,
	.fp_slot = 5,
	.syscall_slot = 11,
	.argument_slots = { 0, 1, 2, 3 },
	.address_bits = 32,
	.read_signal_frame = read_signal_frame_32,
	.signal_frame_size = SIGNAL_FRAME_SIZE,
	.dwarf_count = 9,
	.dwarf_slots = { 6, 1, 2, 0, 15, 5, 3, 4, 12 },
};
