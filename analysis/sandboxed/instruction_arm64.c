#include "analysis/sandboxed/decoders.h"

enum { LEN = 4 };
#define NOP UINT32_C(0xd503201f)

/* An instruction is of the first kind whose mask leaves its pattern. */
static const struct kind {
	uint32_t mask, pattern;
	enum flow flow;
	uint8_t number_at, number_bits; /* of its offset or its immediate value */
} kinds[] = {
	{ 0xfc000000, 0x94000000, FLOW_CALL, 0, 26 },
	{ 0xfc000000, 0x14000000, FLOW_JUMP, 0, 26 },
	{ 0xff000000, 0x54000000, FLOW_BRANCH, 5, 19 }, /* b.cond */
	{ 0x7e000000, 0x34000000, FLOW_BRANCH, 5, 19 }, /* cbz */
	{ 0x7e000000, 0x36000000, FLOW_BRANCH, 5, 14 }, /* tbz */
	/* These three have forms that authenticate the pointer. */
	{ 0xfefff000, 0xd63f0000, FLOW_INDIRECT_CALL },
	{ 0xfefff000, 0xd61f0000, FLOW_INDIRECT_JUMP },
	{ 0xfffff000, 0xd65f0000, FLOW_RETURN },
	{ 0xffe0001f, 0xd4200000, FLOW_TRAP },	       /* brk */
	{ 0xffff0000, 0x00000000, FLOW_TRAP },	       /* udf */
	{ 0x1f000000, 0x10000000, FLOW_NEXT, 5, 26 },  /* adr, adrp */
	{ 0x1f800000, 0x11000000, FLOW_NEXT, 10, 12 }, /* add, sub */
	{ 0x1f800000, 0x12800000, FLOW_NEXT, 5, 16 },  /* mov */
	{ 0x3b000000, 0x39000000, FLOW_NEXT, 10, 12 }, /* ldr, str */
	{ 0x3a000000, 0x28000000, FLOW_NEXT, 15, 7 },  /* ldp, stp */
	{ 0x3b000000, 0x18000000, FLOW_NEXT, 5, 19 },  /* ldr, from the pc */
	{ 0, 0, FLOW_NEXT },
};

static uint32_t operation_of(const struct kind *kind, uint32_t word)
{
	const uint32_t number = ((UINT32_C(1) << kind->number_bits) - 1) << kind->number_at;

	if (word == NOP)
		return 0;
	return kind->flow != FLOW_NEXT ? kind->flow : word & ~number;
}

/* What it does to the stack is not worked out, and no breakpoint is known to be safe on it. */
bool arm64_decode(struct code code, struct instruction *out)
{
	const uint32_t word = (uint32_t)span_le(code.bytes, 0, LEN);
	const struct kind *kind = kinds;

	if (code.bytes.len < LEN || code.address % LEN != 0)
		return false;
	while ((word & kind->mask) != kind->pattern)
		kind++;
	const uint64_t sign = UINT64_C(1) << kind->number_bits >> 1;
	const uint64_t offset = ((word >> kind->number_at & (2 * sign - 1)) ^ sign) - sign;
	*out = (struct instruction){ .next = code.address + LEN,
				     .target = code.address + offset * LEN,
				     .flow = kind->flow,
				     .safety = BREAKPOINT_UNSAFE,
				     .stack.is_unknown = true,
				     .operation = operation_of(kind, word) };
	return true;
}
