#include <elf.h>
#include <seccomp.h>
#include <signal.h>

#include "bundle/elf/processor.h"

enum { SLOT_FP = 29, SLOT_LINK, SLOT_SP, SLOT_PC, SLOT_STATE, SLOT_TLS, SLOT_SIGNATURE };

/* A signal frame has a siginfo, a ucontext, and then records, of which the first is always there.
 */
enum { CONTEXT_AT = 128, FAULT_ADDRESS_AT = 304, REGISTERS_AT = 312, RECORDS_AT = 592 };
enum { VECTOR_MAGIC = 0x46508001, VECTOR_SIZE = 528, SYNDROME_MAGIC = 0x45535201 };

/*
 * The siginfo is filled in only under SA_SIGINFO. Without it, the record of the fault's syndrome
 * has to serve, though it may be left over from an earlier fault.
 */
static void judge_fault(struct signal_frame *f, struct span frame)
{
	enum { CLASS_SHIFT = 26, INSTRUCTION_ABORT = 0x20, DATA_ABORT = 0x24 };
	const int32_t number = (int32_t)span_le(frame, 0, 4), code = (int32_t)span_le(frame, 8, 4);
	const uint64_t address = span_le(frame, FAULT_ADDRESS_AT, 8);
	const struct span record = span_from(frame, RECORDS_AT + VECTOR_SIZE);
	const uint64_t class = span_le(record, 8, 4) >> CLASS_SHIFT;
	const bool is_abort = span_le(record, 0, 4) == SYNDROME_MAGIC &&
			      (class == INSTRUCTION_ABORT || class == DATA_ABORT);
	const bool has_siginfo = number > 0 && number < NSIG && span_le(frame, 4, 4) == 0 &&
				 code >= SI_TKILL && code <= SI_KERNEL;

	if (has_siginfo && code > 0 && (number == SIGILL || number == SIGFPE)) {
		f->fault = span_le(frame, 16, 8) == f->interrupted.slots[SLOT_PC] ? number : 0;
	} else if (is_abort &&
		   (!has_siginfo || (code > 0 && (number == SIGSEGV || number == SIGBUS)))) {
		f->fault = has_siginfo ? number : SIGSEGV;
		f->has_address = true;
		f->address = address;
	}
}

static bool read_signal_frame(struct span stack, struct signal_frame *out)
{
	if (span_le(stack, RECORDS_AT, 4) != VECTOR_MAGIC ||
	    span_le(stack, RECORDS_AT + 4, 4) != VECTOR_SIZE ||
	    span_le(stack, CONTEXT_AT, 8) != 0 || span_le(stack, CONTEXT_AT + 8, 8) != 0)
		return false;
	*out = (struct signal_frame){ 0 };
	struct cursor c = cursor_at(stack, REGISTERS_AT);
	for (size_t slot = 0; slot <= SLOT_STATE; slot++)
		out->interrupted.slots[slot] = cursor_le(&c, 8);
	judge_fault(out, stack);
	return true;
}

/* The kernel sets a thread up to repeat its call before it stops it, so x8 and x0 are as they were.
 */
const struct arch arch_arm64 = {
	.name = "aarch64",
	.platform = "aarch64",
	.machine = EM_AARCH64,
	.seccomp_arch = SCMP_ARCH_AARCH64,
	.word = 8,
	.id_width = 4,
	.register_count = SLOT_STATE + 1,
	.pc_slot = SLOT_PC,
	.sp_slot = SLOT_SP,
	.fp_slot = SLOT_FP,
	.syscall_slot = 8,
	.argument_slots = { 0, 1, 2, 3 },
	.tls_slot = SLOT_TLS,
	.link_slot = SLOT_LINK,
	.signature_slot = SLOT_SIGNATURE,
	.address_bits = 48,
	.tag_bits = UINT64_C(0xff) << 56,
	.read_signal_frame = read_signal_frame,
	.signal_frame_size = RECORDS_AT + VECTOR_SIZE + 16,
	.dwarf_count = SLOT_SP + 1,
	.dwarf_slots = { 0,  1,	 2,  3,	 4,  5,	 6,  7,	 8,  9,	 10, 11, 12, 13, 14, 15,
			 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 },
};
