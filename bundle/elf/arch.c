#include "bundle/elf/arch.h"

#include <seccomp.h>
#include <stdio.h>

static const struct arch *const arches[] = { &arch_x86_64, &arch_i386, &arch_arm64 };

const struct arch *arch_find(uint64_t machine, size_t word)
{
	ARRAY_EACH(arch, arches)
		if ((*arch)->machine == machine && (*arch)->word == word)
			return *arch;
	return NULL;
}

const struct arch *arch_of_register_size(size_t size)
{
	ARRAY_EACH(arch, arches)
		if ((*arch)->register_count * (*arch)->word == size)
			return *arch;
	return NULL;
}

const struct arch *arch_native(void)
{
#ifdef __aarch64__
	return &arch_arm64;
#else
	return &arch_x86_64;
#endif
}

const struct arch *arch_named(const char *name)
{
	ARRAY_EACH(arch, arches)
		if (span_is(span_of(name), (*arch)->platform))
			return *arch;
	return NULL;
}

/* A sample has no mask, and a kernel with fewer address bits than usual has a wider one. */
uint64_t arch_plain_pc(const struct arch *arch, const struct registers *registers, uint64_t pc)
{
	if (!arch->signature_slot)
		return pc;
	return pc & ~registers->slots[arch->signature_slot] & ~(UINT64_MAX << arch->address_bits);
}

/* The block begins at the thread pointer on x86, and ends there on arm64. */
bool arch_control_block_has(const struct arch *arch, const struct registers *registers,
			    uint64_t address)
{
	enum { CONTROL_BLOCK_SIZE = 2048 };
	const uint64_t pointer = arch->tls_slot ? registers->slots[arch->tls_slot] : 0;
	const uint64_t start = arch == &arch_arm64 ? pointer - CONTROL_BLOCK_SIZE : pointer;

	return pointer != 0 && address - start < CONTROL_BLOCK_SIZE;
}

uint64_t arch_futex_of(const struct arch *arch, const struct registers *registers)
{
	const int futex = seccomp_syscall_resolve_name_arch(arch->seccomp_arch, "futex");

	return registers->slots[arch->syscall_slot] == (uint64_t)futex
		       ? registers->slots[arch->argument_slots[0]] & ~arch->tag_bits
		       : 0;
}

uint64_t arch_endless_futex_of(const struct arch *arch, const struct registers *registers)
{
	return registers->slots[arch->argument_slots[3]] == 0 ? arch_futex_of(arch, registers) : 0;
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
