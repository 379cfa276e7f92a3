#include "analysis/sandboxed/v8/positions.h"

static uint64_t take_varint(struct cursor *c)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64; shift += 7) {
		const uint64_t byte = cursor_le(c, 1);
		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	c->overrun = true;
	return 0;
}

struct v8_position v8_position_unpack(uint64_t packed)
{
	enum { IS_EXTERNAL = 1, OFFSET_BITS = 30, INLINED_BITS = 16 };
	const uint64_t offset = (packed >> 1) % (1U << OFFSET_BITS);
	const uint64_t id = (packed >> (1 + OFFSET_BITS)) % (1U << INLINED_BITS);

	return (struct v8_position){ packed & IS_EXTERNAL ? V8_NO_POSITION : (int32_t)offset - 1,
				     (int32_t)id - 1 };
}

/* An entry is two steps, in zigzag form. The low bit or two of the first are flags. */
struct v8_position v8_position_at(const struct v8_build *b, uint64_t table, int64_t code_offset)
{
	const unsigned flag_bits = b->version >= 1400 ? 2 : 1;
	SCOPED(buf) bytes = { 0 };
	uint64_t position = 0;
	int64_t at = -1;

	if (!v8_add_bytes(b, table, &bytes))
		return v8_position_unpack(0);
	for (struct cursor c = cursor_at(buf_span(&bytes), 0); c.rest.len > 0;) {
		at += (uint32_t)take_varint(&c) >> flag_bits;
		const uint64_t step = take_varint(&c);
		if (c.overrun)
			return v8_position_unpack(0);
		if (at > code_offset)
			break;
		position += (step >> 1) ^ -(step & 1);
	}
	return v8_position_unpack(position);
}

/* The first four bytecodes are prefixes, which make the operands twice or four times as wide. */
static uint64_t bytecode_size(const struct v8_build *b, struct memory *m, uint64_t address)
{
	enum { PREFIXES = 4 };
	const uint8_t first = memory_u8(m, address);
	const bool has_prefix = first < PREFIXES;
	const uint8_t code = has_prefix ? memory_u8(m, address + 1) : first;
	const uint64_t width = has_prefix ? 1 + first % 2U : 0;

	m->failed = m->failed || code >= b->bytecode_count;
	return has_prefix +
	       (uint64_t)memory_u8(m, b->bytecode_sizes + width * b->bytecode_count + code);
}

/* The table has the size of the prologue, and then that of each bytecode's instructions. */
int64_t v8_baseline_bytecode(const struct v8_build *b, uint64_t table, uint64_t bytecode,
			     uint64_t code_offset)
{
	struct memory m = { b->subject };
	SCOPED(buf) bytes = { 0 };
	uint64_t offset = 0;

	if (!v8_add_bytes(b, table, &bytes))
		return -1;
	struct cursor c = cursor_at(buf_span(&bytes), 0);
	for (uint64_t end = take_varint(&c); code_offset >= end && c.rest.len > 0 && !m.failed;) {
		end += take_varint(&c);
		if (code_offset < end)
			return (int64_t)offset;
		offset += bytecode_size(b, &m,
					v8_address(bytecode, b->at[V8_BYTECODE_START] + offset));
	}
	return -1;
}
