/* Finds an architecture, and reads its registers. */
#pragma once

#include "bundle/elf/processor.h"

/* Finds an architecture by its ELF machine and pointer size; NULL if it is not supported. */
const struct arch *arch_find(uint64_t machine, size_t word);
/* Finds the architecture whose NT_PRSTATUS set has `size` bytes; or NULL. */
const struct arch *arch_of_register_size(size_t size);
const struct arch *arch_native(void);
/* Finds an architecture by the name that uname gives it; or NULL. */
const struct arch *arch_named(const char *name);

/* A return address of a thread with these registers, without its pointer authentication code. */
uint64_t arch_plain_pc(const struct arch *arch, const struct registers *registers, uint64_t pc);
/* Whether the address is in the C library's control block of that thread, as its pthread_t is. */
bool arch_control_block_has(const struct arch *arch, const struct registers *registers,
			    uint64_t address);

/* The address that a thread with these registers waits on; 0 if it is in no futex call. */
uint64_t arch_futex_of(const struct arch *arch, const struct registers *registers);
/* As arch_futex_of, but 0 too if the wait has a timeout. */
uint64_t arch_endless_futex_of(const struct arch *arch, const struct registers *registers);

/* `arch` may be NULL. */
struct phrase arch_syscall_name(const struct arch *arch, uint64_t number);
