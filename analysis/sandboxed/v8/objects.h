/* Objects in V8's heap. A value is a pointer with its low bit set, or else a small integer. */
#pragma once

#include "analysis/sandboxed/v8/build.h"

static inline bool v8_is_pointer(uint64_t value)
{
	return value & 1;
}

static inline bool v8_is_integer(uint64_t value)
{
	return (uint32_t)value == 0;
}

static inline int32_t v8_integer(uint64_t value)
{
	return (int32_t)(value >> 32);
}

/* Where the byte at that offset in the object lies. */
static inline uint64_t v8_address(uint64_t object, uint64_t offset)
{
	return (object & ~UINT64_C(3)) + offset;
}

/* The number of its type; UINT16_MAX if it is no object. */
uint16_t v8_type_of(const struct v8_build *b, uint64_t value);
bool v8_is(const struct v8_build *b, uint64_t value, enum v8_item type);
bool v8_is_string(const struct v8_build *b, uint64_t value);

/* These give 0 for what cannot be read. */
uint64_t v8_field(const struct v8_build *b, uint64_t object, enum v8_item field);
uint64_t v8_array_item(const struct v8_build *b, uint64_t array, uint64_t index);
uint32_t v8_string_len(const struct v8_build *b, uint64_t string);

/* Adds the contents of an array of bytes. False if it is none, or is absurdly long. */
MUST_USE bool v8_add_bytes(const struct v8_build *b, uint64_t array, struct buf *out);

/* Characters of a string that lie side by side. */
struct v8_run {
	uint64_t address, count;
	size_t width;
};

/* The run that begins at that index. It has at least one character. */
MUST_USE bool v8_string_run(const struct v8_build *b, uint64_t string, uint64_t index,
			    struct v8_run *out);
/* Adds the start of a string, as UTF-8. */
MUST_USE bool v8_add_string(const struct v8_build *b, uint64_t string, struct buf *out);
