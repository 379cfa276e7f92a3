#include "analysis/sandboxed/cxx/getter.h"

#include "analysis/sandboxed/runtime/memory.h"

/* Without optimisation, libc++'s c_str() takes about two hundred instructions. */
enum { STEPS_MAX = 512, STACK_BYTES = 1024 };
/* No process can have memory there. */
#define STACK_BASE (UINT64_C(1) << 62)

enum { RAX = 0, RSP = 4, RBP = 5, RDI = 7, REGISTER_COUNT = 16 };
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };
/* The first six are numbered as in the opcodes. */
enum operation { ADD = 0, OR = 1, AND = 4, SUB = 5, XOR = 6, CMP = 7, TEST };

struct model {
	struct memory memory; /* `failed` is also set when we give up */
	uint64_t pc, registers[REGISTER_COUNT];
	bool zero_flag;
	uint8_t stack[STACK_BYTES];
	/* Of the instruction at hand: */
	struct cursor bytes; /* those that are not decoded yet */
	uint8_t rex;
};

struct operand {
	bool is_register;
	uint64_t at; /* a register's number, or an address */
	size_t width;
};

/* What a ModRM byte names. For some opcodes, `extension` is meant and `reg` is not. */
struct operands {
	struct operand rm, reg;
	uint8_t extension;
};

static void give_up_if(struct model *m, bool condition)
{
	m->memory.failed = m->memory.failed || condition;
}

static uint64_t low_bytes(uint64_t value, size_t width)
{
	return width < 8 ? value % (UINT64_C(1) << 8 * width) : value;
}

static uint64_t take_signed(struct model *m, size_t width)
{
	give_up_if(m, width > 8);
	if (width == 0 || width > 8)
		return 0;
	const uint64_t sign = UINT64_C(1) << (8 * width - 1);
	return (cursor_le(&m->bytes, width) ^ sign) - sign;
}

static uint64_t take_immediate(struct model *m)
{
	return take_signed(m, m->bytes.rest.len);
}

static bool is_on_stack(struct operand o)
{
	return !o.is_register && o.at - STACK_BASE <= STACK_BYTES - o.width;
}

/* The model lacks ah, ch, dh and bh. */
static uint64_t *register_of(struct model *m, struct operand o)
{
	give_up_if(m, o.width == 1 && o.at >= RSP && m->rex == 0);
	return &m->registers[o.at];
}

static uint64_t load(struct model *m, struct operand o)
{
	if (o.is_register)
		return low_bytes(*register_of(m, o), o.width);
	return is_on_stack(o) ? span_le(SPAN_OF_ARRAY(m->stack), o.at - STACK_BASE, o.width)
			      : memory_le(&m->memory, o.at, o.width);
}

static void store(struct model *m, struct operand o, uint64_t value)
{
	if (o.is_register) {
		uint64_t *r = register_of(m, o);
		*r = (o.width == 1 ? *r >> 8 << 8 : 0) | low_bytes(value, o.width);
	} else if (is_on_stack(o)) {
		store_le(&m->stack[o.at - STACK_BASE], value, o.width);
	} else {
		give_up_if(m, true);
	}
}

static void push(struct model *m, uint64_t value)
{
	m->registers[RSP] -= 8;
	store(m, (struct operand){ false, m->registers[RSP], 8 }, value);
}

static uint64_t pop(struct model *m)
{
	m->registers[RSP] += 8;
	return load(m, (struct operand){ false, m->registers[RSP] - 8, 8 });
}

static unsigned register_number(const struct model *m, unsigned bits, uint8_t rex_bit)
{
	return (bits & 7) | (m->rex & rex_bit ? 8 : 0);
}

static uint64_t take_address(struct model *m, uint8_t modrm)
{
	const unsigned mode = modrm >> 6;
	const bool has_sib = (modrm & 7) == RSP;
	const unsigned base = has_sib ? (unsigned)cursor_le(&m->bytes, 1) : modrm;
	const unsigned index = has_sib ? register_number(m, base >> 3, REX_X) : RSP;
	const uint64_t scaled = index == RSP ? 0 : m->registers[index] << (base >> 6);

	if (mode == 0 && (base & 7) == RBP)
		return (has_sib ? scaled : m->pc) + take_signed(m, 4);
	return m->registers[register_number(m, base, REX_B)] + scaled +
	       take_signed(m, mode == 2 ? 4 : mode);
}

static struct operands take_operands(struct model *m, size_t width)
{
	const uint8_t modrm = (uint8_t)cursor_le(&m->bytes, 1);
	const bool is_register = modrm >> 6 == 3;

	return (struct operands){
		{ is_register,
		  is_register ? register_number(m, modrm, REX_B) : take_address(m, modrm), width },
		{ true, register_number(m, modrm >> 3, REX_R), width },
		modrm >> 3 & 7,
	};
}

static size_t full_width(const struct model *m)
{
	return m->rex & REX_W ? 8 : 4;
}

/* Most opcodes come in pairs, of which the even one works on bytes. */
static size_t width_of(const struct model *m, unsigned opcode)
{
	return opcode & 1 ? full_width(m) : 1;
}

static void calculate(struct model *m, enum operation operation, struct operand to, uint64_t b)
{
	const uint64_t a = load(m, to);
	const uint64_t results[] = { [ADD] = a + b, [OR] = a | b,  [AND] = a & b, [SUB] = a - b,
				     [XOR] = a ^ b, [CMP] = a - b, [TEST] = a & b };

	give_up_if(m, operation > OR && operation < AND);
	m->zero_flag = low_bytes(results[operation], to.width) == 0;
	if (operation < CMP)
		store(m, to, results[operation]);
}

/* The opcodes below 0x40 have the operation in their high bits, and the operands in the low. */
static void follow_arithmetic(struct model *m, unsigned opcode)
{
	enum { TO_REGISTER = 2, TO_RAX = 4 };
	const enum operation operation = opcode >> 3;
	const size_t width = width_of(m, opcode);

	give_up_if(m, (opcode & 7) > TO_RAX + 1);
	if (opcode & TO_RAX) {
		calculate(m, operation, (struct operand){ true, RAX, width }, take_immediate(m));
		return;
	}
	const struct operands o = take_operands(m, width);
	calculate(m, operation, opcode & TO_REGISTER ? o.reg : o.rm,
		  load(m, opcode & TO_REGISTER ? o.rm : o.reg));
}

/* For the opcodes that end in 4, "if equal", and in 5, "if not equal". */
static bool condition_holds(const struct model *m, unsigned opcode)
{
	return m->zero_flag != (opcode & 1);
}

static void follow_with_modrm(struct model *m, unsigned opcode)
{
	enum { CALL = 2, JUMP = 4 };
	struct operands o = take_operands(m, opcode == 0xff    ? 8
					     : opcode > 0x0f00 ? full_width(m)
							       : width_of(m, opcode));
	const struct operand byte = { o.rm.is_register, o.rm.at, 1 };

	switch (opcode) {
	case 0x80 ... 0x83:
		calculate(m, o.extension, o.rm, take_immediate(m));
		break;
	case 0x84 ... 0x85:
		calculate(m, TEST, o.rm, load(m, o.reg));
		break;
	case 0xf6 ... 0xf7:
		give_up_if(m, o.extension != 0);
		calculate(m, TEST, o.rm, take_immediate(m));
		break;
	case 0x88 ... 0x89: /* mov */
		store(m, o.rm, load(m, o.reg));
		break;
	case 0x8a ... 0x8b:
		store(m, o.reg, load(m, o.rm));
		break;
	case 0xc6 ... 0xc7:
		give_up_if(m, o.extension != 0);
		store(m, o.rm, take_immediate(m));
		break;
	case 0x8d: /* lea */
		store(m, o.reg, o.rm.at);
		break;
	case 0x0fb6: /* movzx */
		store(m, o.reg, load(m, byte));
		break;
	case 0x0f44 ... 0x0f45: /* cmove, cmovne */
		store(m, o.reg, load(m, condition_holds(m, opcode) ? o.rm : o.reg));
		break;
	case 0x0f94 ... 0x0f95: /* sete, setne */
		store(m, byte, condition_holds(m, opcode));
		break;
	case 0xff: {
		const uint64_t target = load(m, o.rm);
		give_up_if(m, o.extension != CALL && o.extension != JUMP);
		if (o.extension == CALL)
			push(m, m->pc);
		m->pc = target;
		break;
	}
	default:
		give_up_if(m, true);
	}
}

static void follow(struct model *m, unsigned opcode, uint64_t target)
{
	const unsigned named = register_number(m, opcode, REX_B);

	switch (opcode) {
	case 0x00 ... 0x3f:
		follow_arithmetic(m, opcode);
		break;
	case 0x50 ... 0x57:
		push(m, m->registers[named]);
		break;
	case 0x58 ... 0x5f:
		m->registers[named] = pop(m);
		break;
	case 0xa8:
		calculate(m, TEST, (struct operand){ true, RAX, 1 }, take_immediate(m));
		break;
	case 0xb8 ... 0xbf: /* mov */
		store(m, (struct operand){ true, named, full_width(m) }, take_immediate(m));
		break;
	case 0xc9: /* leave */
		m->registers[RSP] = m->registers[RBP];
		m->registers[RBP] = pop(m);
		break;
	case 0xc3: /* ret */
		m->pc = pop(m);
		break;
	case 0xe8: /* call */
		push(m, m->pc);
		m->pc = target;
		break;
	case 0xe9: /* jmp */
	case 0xeb:
		m->pc = target;
		break;
	case 0x74 ... 0x75: /* je, jne */
	case 0x0f84 ... 0x0f85:
		m->pc = condition_holds(m, opcode) ? target : m->pc;
		break;
	case 0x90:		/* nop */
	case 0x0f1e ... 0x0f1f: /* endbr64, nop */
		give_up_if(m, named != RAX && opcode == 0x90);
		break;
	default:
		follow_with_modrm(m, opcode);
	}
}

/* The opcode of two bytes has 0x0f in its high byte. */
static unsigned take_opcode(struct model *m)
{
	unsigned byte = (unsigned)cursor_le(&m->bytes, 1);

	/* These prefixes change nothing in the instructions that the model has. */
	if (byte == 0xf2 || byte == 0xf3)
		byte = (unsigned)cursor_le(&m->bytes, 1);
	m->rex = byte >> 4 == 4 ? (uint8_t)byte : 0;
	if (m->rex != 0)
		byte = (unsigned)cursor_le(&m->bytes, 1);
	return byte == 0x0f ? byte << 8 | (unsigned)cursor_le(&m->bytes, 1) : byte;
}

uint64_t getter_result(struct subject *s, uint64_t function, uint64_t argument)
{
	struct model m = { { s },
			   function,
			   { [RSP] = STACK_BASE + STACK_BYTES, [RDI] = argument } };
	struct instruction in;

	push(&m, 0);
	for (size_t steps = 0; steps < STEPS_MAX && !m.memory.failed; steps++) {
		const struct code code = subject_code_at(s, m.pc);
		if (!instruction_decode(code, &in))
			return 0;
		m.bytes = cursor_at(span_slice(code.bytes, 0, in.next - m.pc), 0);
		m.pc = in.next;
		follow(&m, take_opcode(&m), in.target);
		give_up_if(&m, m.bytes.overrun);
		if (m.registers[RSP] == STACK_BASE + STACK_BYTES && m.pc == 0 && !m.memory.failed)
			return m.registers[RAX];
	}
	return 0;
}
