/* What differs between processors in a core and on a stack. Any build reads all of them. */
#pragma once

#include "base/data/span.h"
#include "base/data/units.h"

/* The red zone is that of x86-64. To allow for it elsewhere does no harm. */
enum { REGISTERS_MAX = 36, RED_ZONE = 128, SIGNAL_FRAME_MAX = 1136 };

/* The smallest page of any processor, and the unit in which we keep memory. */
#define PAGE_BYTES (4 * KIB)

/* The general registers, in the order of NT_PRSTATUS, and then those of a few other notes. */
struct registers {
	uint64_t slots[REGISTERS_MAX];
};

/* What the kernel saved on the stack when it started a signal handler. */
struct signal_frame {
	struct registers interrupted;
	int fault; /* the signal, if the interrupted instruction raised it; else 0 */
	bool has_address;
	uint64_t address;
};

struct arch {
	const char *name;
	const char *platform;  /* what AT_PLATFORM points to */
	size_t word;	       /* the size of a pointer */
	size_t id_width;       /* of a user id in NT_PRPSINFO */
	size_t register_count; /* in NT_PRSTATUS */
	size_t pc_slot, sp_slot, fp_slot, syscall_slot;
	uint8_t argument_slots[4]; /* of a system call */
	/* Each of these is 0 if there is no such register: */
	size_t tls_slot;
	size_t link_slot;      /* has the return address, which a call then does not push */
	size_t signature_slot; /* the bits of a return address that authenticate it */
	unsigned address_bits; /* that a process's addresses have, unless it asks for more */
	uint64_t tag_bits;     /* of a pointer, which the processor ignores */
	/* `stack` starts at the frame, and has `signal_frame_size` bytes or all there are. */
	bool (*read_signal_frame)(struct span stack, struct signal_frame *out);
	size_t signal_frame_size;
	uint32_t seccomp_arch; /* libseccomp's name for the architecture */
	uint16_t machine;
	uint8_t dwarf_slots[REGISTERS_MAX]; /* the slot of each DWARF register */
	size_t dwarf_count;
};

/* How much a call pushes. A signal frame begins so far below the sp that its handler returns with.
 */
static inline size_t arch_call_push(const struct arch *arch)
{
	return arch->link_slot ? 0 : arch->word;
}

/* Each has a file of its own. */
extern const struct arch arch_x86_64, arch_i386, arch_arm64;
