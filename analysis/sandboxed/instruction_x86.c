/* The encodings are those of Intel's manual, volume 2, chapter 2 and appendix A. */
#include "analysis/sandboxed/decoders.h"

/* What follows an opcode. */
enum form {
	NO,	     /* nothing */
	IB,	     /* a byte */
	IW,	     /* two bytes */
	IE,	     /* three bytes */
	IZ,	     /* four bytes, or two after an operand-size prefix */
	IV,	     /* as IZ, or eight bytes after REX.W */
	IA,	     /* an address */
	XX,	     /* a prefix, an escape, or an opcode that we leave alone */
	RM = 1 << 3, /* a ModRM operand, before any of the above */
	RB = RM | IB,
	RZ = RM | IZ,
};

/* clang-format off */
static const uint8_t one_byte_forms[256] = {
	RM, RM, RM, RM, IB, IZ, XX, XX, RM, RM, RM, RM, IB, IZ, XX, XX, /* 00 */
	RM, RM, RM, RM, IB, IZ, XX, XX, RM, RM, RM, RM, IB, IZ, XX, XX, /* 10 */
	RM, RM, RM, RM, IB, IZ, XX, XX, RM, RM, RM, RM, IB, IZ, XX, XX, /* 20 */
	RM, RM, RM, RM, IB, IZ, XX, XX, RM, RM, RM, RM, IB, IZ, XX, XX, /* 30 */
	NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, /* 40 */
	NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, /* 50 */
	XX, XX, XX, RM, XX, XX, XX, XX, IZ, RZ, IB, RB, XX, XX, XX, XX, /* 60 */
	IB, IB, IB, IB, IB, IB, IB, IB, IB, IB, IB, IB, IB, IB, IB, IB, /* 70 */
	RB, RZ, XX, RB, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, XX, RM, /* 80 */
	NO, NO, NO, NO, NO, NO, NO, NO, NO, NO, XX, NO, NO, NO, NO, NO, /* 90 */
	IA, IA, IA, IA, NO, NO, NO, NO, IB, IZ, NO, NO, NO, NO, NO, NO, /* a0 */
	IB, IB, IB, IB, IB, IB, IB, IB, IV, IV, IV, IV, IV, IV, IV, IV, /* b0 */
	RB, RB, IW, NO, XX, XX, RB, RZ, IE, NO, XX, XX, NO, IB, XX, XX, /* c0 */
	RM, RM, RM, RM, XX, XX, XX, NO, RM, RM, RM, RM, RM, RM, RM, RM, /* d0 */
	IB, IB, IB, IB, XX, XX, XX, XX, IZ, IZ, XX, IB, XX, XX, XX, XX, /* e0 */
	XX, XX, XX, XX, NO, NO, RB, RZ, NO, NO, XX, XX, NO, NO, RM, RM, /* f0 */
};

static const uint8_t two_byte_forms[256] = {
	XX, RM, XX, XX, XX, NO, XX, XX, XX, XX, XX, NO, XX, RM, XX, XX, /* 00 */
	RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, /* 10 */
	XX, XX, XX, XX, XX, XX, XX, XX, RM, RM, RM, RM, RM, RM, RM, RM, /* 20 */
	XX, NO, XX, NO, XX, XX, XX, XX, XX, XX, XX, XX, XX, XX, XX, XX, /* 30 */
	RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, /* 40 */
	RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, /* 50 */
	RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, /* 60 */
	RB, RB, RB, RB, RM, RM, RM, NO, XX, XX, XX, XX, RM, RM, RM, RM, /* 70 */
	IZ, IZ, IZ, IZ, IZ, IZ, IZ, IZ, IZ, IZ, IZ, IZ, IZ, IZ, IZ, IZ, /* 80 */
	RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, /* 90 */
	XX, XX, NO, RM, RB, RM, XX, XX, XX, XX, XX, RM, RB, RM, RM, RM, /* a0 */
	RM, RM, XX, RM, XX, XX, RM, RM, RM, XX, RB, RM, RM, RM, RM, RM, /* b0 */
	RM, RM, RB, RM, RB, RB, RB, RM, NO, NO, NO, NO, NO, NO, NO, NO, /* c0 */
	RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, /* d0 */
	RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, /* e0 */
	RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, RM, XX, /* f0 */
};
/* clang-format on */

/* Numbered as VEX and EVEX number them. */
enum opcode_map { MAP_ONE_BYTE, MAP_0F, MAP_0F38, MAP_0F3A, MAP_FP16_A = 5, MAP_FP16_B };

enum { OPERAND_SIZE = 0x66, ADDRESS_SIZE = 0x67, ESCAPE = 0x0f, CALL = 0xe8 };
enum { VEX2 = 0xc5, VEX3 = 0xc4, EVEX = 0x62 };

struct encoding {
	bool has_short_operands, has_short_addresses, has_rex_w, has_rex_r, has_rex_b, is_vector;
	enum opcode_map map;
	uint8_t opcode;
	uint8_t modrm;
	uint8_t extension; /* the `reg` field of ModRM */
};

static uint8_t next_byte(struct cursor *c)
{
	return (uint8_t)cursor_le(c, 1);
}

static bool is_among(uint8_t byte, struct span set)
{
	return memchr(set.data, byte, set.len) != NULL;
}

static uint64_t sign_extend(uint64_t value, size_t width)
{
	const uint64_t sign = width > 0 ? UINT64_C(1) << (8 * width - 1) : 0;

	return (value ^ sign) - sign;
}

/* Returns the first byte that is no prefix. */
static uint8_t take_prefixes(struct cursor *c, size_t word, struct encoding *n)
{
	static const uint8_t prefixes[] = { 0x26, 0x2e, 0x36, 0x3e,	    0x64,	 0x65,
					    0xf0, 0xf2, 0xf3, OPERAND_SIZE, ADDRESS_SIZE };
	uint8_t byte = next_byte(c);

	for (; is_among(byte, SPAN_OF_ARRAY(prefixes)); byte = next_byte(c)) {
		n->has_short_operands |= byte == OPERAND_SIZE;
		n->has_short_addresses |= byte == ADDRESS_SIZE;
	}
	for (; word == 8 && byte >> 4 == 4; byte = next_byte(c)) {
		n->has_rex_w = byte & 8;
		n->has_rex_r = byte & 4;
		n->has_rex_b = byte & 1;
	}
	n->has_short_operands &= !n->has_rex_w;
	return byte;
}

static enum form take_vector_opcode(struct cursor *c, uint8_t kind, size_t word, struct encoding *n)
{
	const uint8_t first = next_byte(c);

	/* In 32-bit code, these bytes can also begin les, lds and bound. */
	if (word == 4 && first >> 6 != 3)
		return XX;
	cursor_take(c, kind == EVEX ? 2 : kind == VEX3);
	n->is_vector = true;
	n->map = kind == VEX2 ? MAP_0F : first & (kind == EVEX ? 7 : 31);
	n->opcode = next_byte(c);
	switch (n->map) {
	case MAP_0F:
		return n->opcode == 0x77 ? NO : two_byte_forms[n->opcode] == RB ? RB : RM;
	case MAP_0F38:
	case MAP_FP16_A:
	case MAP_FP16_B:
		return RM;
	case MAP_0F3A:
		return RB;
	default:
		return XX;
	}
}

static enum form take_opcode(struct cursor *c, size_t word, struct encoding *n)
{
	n->opcode = take_prefixes(c, word, n);
	if (n->opcode == VEX2 || n->opcode == VEX3 || n->opcode == EVEX)
		return take_vector_opcode(c, n->opcode, word, n);
	if (n->opcode != ESCAPE)
		return one_byte_forms[n->opcode];
	n->opcode = next_byte(c);
	n->map = n->opcode == 0x38 ? MAP_0F38 : n->opcode == 0x3a ? MAP_0F3A : MAP_0F;
	if (n->map == MAP_0F)
		return two_byte_forms[n->opcode];
	n->opcode = next_byte(c);
	return n->map == MAP_0F38 ? RM : RB;
}

static void take_modrm(struct cursor *c, struct encoding *n)
{
	enum { HAS_SIB = 4, NO_BASE = 5, REGISTER_MODE = 3 };
	const uint8_t modrm = next_byte(c), mode = modrm >> 6;

	n->modrm = modrm;
	n->extension = modrm >> 3 & 7;
	if (mode == REGISTER_MODE)
		return;
	const uint8_t base = ((modrm & 7) == HAS_SIB ? next_byte(c) : modrm) & 7;
	cursor_take(c, mode == 1 ? 1 : mode == 2 || base == NO_BASE ? 4 : 0);
}

static size_t immediate_width(enum form form, size_t word, const struct encoding *n)
{
	const size_t operand = n->has_short_operands ? 2 : 4;
	const size_t widths[] = { [IB] = 1,
				  [IW] = 2,
				  [IE] = 3,
				  [IZ] = operand,
				  [IV] = n->has_rex_w ? 8 : operand,
				  [IA] = n->has_short_addresses ? word / 2 : word };

	/* Of the instructions with these two opcodes, only test has an immediate. */
	if (n->map == MAP_ONE_BYTE && (n->opcode == 0xf6 || n->opcode == 0xf7) && n->extension > 1)
		return 0;
	return widths[form & (RM - 1)];
}

static enum flow one_byte_flow(const struct encoding *n)
{
	switch (n->opcode) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		return FLOW_BRANCH;
	case 0xc7: /* xbegin */
		return n->extension == 7 ? FLOW_BRANCH : FLOW_NEXT;
	case 0xc2:
	case 0xc3:
		return FLOW_RETURN;
	case 0xcc:
	case 0xf4:
		return FLOW_TRAP;
	case CALL:
		return FLOW_CALL;
	case 0xe9:
	case 0xeb:
		return FLOW_JUMP;
	case 0xff:
		return n->extension == 2 || n->extension == 3	? FLOW_INDIRECT_CALL
		       : n->extension == 4 || n->extension == 5 ? FLOW_INDIRECT_JUMP
								: FLOW_NEXT;
	default:
		return FLOW_NEXT;
	}
}

static enum flow flow_of(const struct encoding *n)
{
	if (n->map == MAP_ONE_BYTE)
		return one_byte_flow(n);
	if (n->map != MAP_0F || n->is_vector)
		return FLOW_NEXT;
	return n->opcode == 0x0b ? FLOW_TRAP : n->opcode >> 4 == 8 ? FLOW_BRANCH : FLOW_NEXT;
}

/* The kernel imitates a probed instruction, or single-steps a copy with all signals held back. */
static enum breakpoint_safety safety_of(const struct encoding *n, enum flow flow)
{
	/* arch/x86/kernel/uprobes.c overlooks VEX and EVEX, and takes these for jumps or a nop. */
	static const uint8_t mistaken[] = { 0x0f, 0x90, 0x9a, 0x9d, 0xc2, 0xc3, 0xca,
					    0xcb, 0xe8, 0xe9, 0xea, 0xeb, 0xff };
	/* pushf and popf, which would see the single step, and int. */
	static const uint8_t unsteppable[] = { 0x9c, 0x9d, 0xcd };
	/* The kernel takes an exchange with r8 for a nop. */
	const bool is_exchange = n->map == MAP_ONE_BYTE && n->opcode == 0x90 && n->has_rex_b;
	const bool is_unsafe =
		n->is_vector ? n->opcode >> 4 == 7 || is_among(n->opcode, SPAN_OF_ARRAY(mistaken))
		: n->map == MAP_ONE_BYTE ? is_among(n->opcode, SPAN_OF_ARRAY(unsteppable))
					 : n->map == MAP_0F && n->opcode == 0x05; /* syscall */

	return is_unsafe || is_exchange || flow == FLOW_TRAP	 ? BREAKPOINT_UNSAFE
	       : flow == FLOW_CALL || flow == FLOW_INDIRECT_CALL ? BREAKPOINT_ON_CALL
								 : BREAKPOINT_SAFE;
}

enum { REGISTER_SP = 4, REGISTER_BP = 5 };

static struct stack_effect stack_effect_of(const struct encoding *n, int64_t word,
					   int64_t immediate)
{
	const bool modifies_sp = (n->modrm & 0307) == (0300 | REGISTER_SP) && !n->has_rex_b;
	const bool names_bp = (n->opcode & 7) == REGISTER_BP && !n->has_rex_b;

	switch (n->map == MAP_ONE_BYTE ? n->opcode : 0) {
	case 0x50 ... 0x57: /* push */
		return (struct stack_effect){ -word, .moves_fp = names_bp };
	case 0x58 ... 0x5f: /* pop */
		return (struct stack_effect){ word, n->opcode == 0x5c && !n->has_rex_b, names_bp };
	case 0x68:
	case 0x6a:
	case 0x9c:
		return (struct stack_effect){ -word };
	case 0x8f:
	case 0x9d:
		return (struct stack_effect){ word };
	case 0xff:
		return (struct stack_effect){ n->extension == 6 ? -word : 0 };
	case 0x81:
	case 0x83: /* with an immediate: 0 is add, 5 sub, 7 cmp */
		if (!modifies_sp || n->extension == 7)
			return (struct stack_effect){ 0 };
		return (struct stack_effect){ n->extension == 5 ? -immediate : immediate,
					      n->extension % 5 != 0 };
	case 0x01:
	case 0x21:
	case 0x29:
	case 0x87:
	case 0x89:
		return (struct stack_effect){ .is_unknown = modifies_sp };
	case 0x03:
	case 0x23:
	case 0x2b:
	case 0x8b:
	case 0x8d:
		return (struct stack_effect){ .is_unknown = n->extension == REGISTER_SP &&
							    !n->has_rex_r };
	default: /* enter and leave */
		return (struct stack_effect){ .is_unknown = n->map == MAP_ONE_BYTE &&
							    (n->opcode | 1) == 0xc9 };
	}
}

/* Whether a jump is short or long depends on what lies between, so that is left out. */
static uint32_t operation_of(const struct encoding *n, enum flow flow)
{
	if (!n->is_vector && n->opcode == (n->map == MAP_ONE_BYTE ? 0x90 : 0x1f))
		return 0;
	if (flow != FLOW_NEXT)
		return flow;
	return 1U << 24 | (uint32_t)n->map << 16 | (uint32_t)n->modrm << 8 | n->opcode;
}

bool x86_decode(struct code code, struct instruction *out)
{
	const struct span bytes = span_slice(code.bytes, 0, INSTRUCTION_LEN_MAX);
	struct cursor c = cursor_at(bytes, 0);
	struct encoding n = { 0 };
	const enum form form = take_opcode(&c, code.word, &n);

	if (form == XX || (code.word == 4 && n.has_short_addresses))
		return false;
	if (form & RM)
		take_modrm(&c, &n);
	const size_t width = immediate_width(form, code.word, &n);
	const uint64_t immediate = sign_extend(cursor_le(&c, width), width);
	const enum flow flow = flow_of(&n);
	const bool is_xop = n.map == MAP_ONE_BYTE && n.opcode == 0x8f && n.extension != 0;
	/* Intel's and AMD's processors disagree on the length of a jump with short operands. */
	if (c.overrun || is_xop || (flow != FLOW_NEXT && n.has_short_operands))
		return false;
	const uint64_t next = code.address + bytes.len - c.rest.len;
	const bool is_relative_lea = code.word == 8 && n.map == MAP_ONE_BYTE && n.opcode == 0x8d &&
				     (n.modrm & 0307) == 5;
	const uint64_t data =
		is_relative_lea ? next + sign_extend(span_le(bytes, next - code.address - 4, 4), 4)
				: 0;
	*out = (struct instruction){ next,
				     next + immediate,
				     data,
				     flow,
				     safety_of(&n, flow),
				     stack_effect_of(&n, (int64_t)code.word, (int64_t)immediate),
				     operation_of(&n, flow) };
	return true;
}

bool x86_may_call(struct code code, uint64_t target)
{
	for (struct span rest = code.bytes; rest.len > 0;) {
		span_cut(&rest, (char)CALL);
		const uint64_t next = code.address + code.bytes.len - rest.len + 4;
		if (next + sign_extend(span_le(rest, 0, 4), 4) == target)
			return true;
	}
	return false;
}
