/*
 * Checked reads of the subject's memory, for following a runtime's pointers. What lies in a
 * module's read-only segments comes from its file, since a core leaves that out.
 *
 * A failure is permanent and reads as zeros: check `failed` once for each record, before a value
 * sizes a loop or is reported. Make a new `struct memory` for each thing that may fail by itself.
 */
#pragma once

#include "analysis/sandboxed/subject.h"

struct memory {
	struct subject *subject;
	bool failed;
};

/* Returns whether all reads so far have worked. */
bool memory_read(struct memory *m, uint64_t address, void *into, size_t len);
/* Adds the bytes to `out`. The caller must have checked `len` against a limit. */
bool memory_add(struct memory *m, uint64_t address, size_t len, struct buf *out);
/* Adds a string that ends with a NUL within `limit` bytes. */
bool memory_add_string(struct memory *m, uint64_t address, size_t limit, struct buf *out);
/* An unsigned integer of 1 to 8 bytes. */
uint64_t memory_le(struct memory *m, uint64_t address, size_t width);

static inline uint64_t memory_u64(struct memory *m, uint64_t address)
{
	return memory_le(m, address, sizeof(uint64_t));
}

static inline uint32_t memory_u32(struct memory *m, uint64_t address)
{
	return (uint32_t)memory_le(m, address, sizeof(uint32_t));
}

static inline int32_t memory_i32(struct memory *m, uint64_t address)
{
	return (int32_t)memory_u32(m, address);
}

static inline uint16_t memory_u16(struct memory *m, uint64_t address)
{
	return (uint16_t)memory_le(m, address, sizeof(uint16_t));
}

static inline uint8_t memory_u8(struct memory *m, uint64_t address)
{
	return (uint8_t)memory_le(m, address, sizeof(uint8_t));
}

/* The bytes from `address` to the end of a module's read-only segment; none if it is in none. */
struct span subject_constants_at(const struct subject *s, uint64_t address);
