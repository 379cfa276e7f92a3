/* What differs between processors in a core and on a stack. */
#pragma once

#include "base/data/span.h"
#include "base/data/units.h"

enum { REGISTERS_MAX = 34, RED_ZONE = 128, SIGNAL_FRAME_SIZE = 440 };

#define PAGE_BYTES (4 * KIB)

/* The general registers, in the order of NT_PRSTATUS. */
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
	const char *platform; /* what AT_PLATFORM points to */
	size_t word;	      /* the size of a pointer */
	size_t id_width;      /* of a user id in NT_PRPSINFO */
	size_t register_count;
	size_t pc_slot, sp_slot, fp_slot, syscall_slot;
	size_t tls_slot; /* 0 if no general register is the thread pointer */
	/* `stack` starts at a return address, and has SIGNAL_FRAME_SIZE bytes or all there are. */
	bool (*read_signal_frame)(struct span stack, struct signal_frame *out);
	uint32_t seccomp_arch; /* libseccomp's name for the architecture */
	uint16_t machine;
	uint8_t dwarf_slots[REGISTERS_MAX]; /* the slot of each DWARF register */
	size_t dwarf_count;
};

/* Finds an architecture by its ELF machine and pointer size; NULL if it is not supported. */
const struct arch *arch_find(uint64_t machine, size_t word);
/*
 * Finds the architecture, of those that this host runs, whose NT_PRSTATUS set has `size` bytes; or
 * NULL.
 */
const struct arch *arch_of_register_size(size_t size);
const struct arch *arch_native(void);
/* Finds an architecture by the name that uname gives it; or NULL. */
const struct arch *arch_named(const char *name);

/* The address that a thread with these registers waits on; 0 if it is in no futex call. */
uint64_t arch_futex_of(const struct arch *arch, const struct registers *registers);

/* As arch_futex_of, but 0 too if the wait has a timeout. */
uint64_t arch_endless_futex_of(const struct arch *arch, const struct registers *registers);

/* `arch` may be NULL. */
struct phrase arch_syscall_name(const struct arch *arch, uint64_t number);
