/* libdw reads the tables, and gives each rule as a DWARF expression. This file evaluates those. */
#include <dwarf.h>

#include "analysis/sandboxed/step.h"

enum { OPERANDS_MAX = 16 };

struct evaluation {
	const struct step *step;
	uint64_t cfa; /* the stack pointer before the call */
	uint64_t operands[OPERANDS_MAX];
	size_t depth;
	bool is_value; /* the result is the register's value, and not its address */
	bool has_failed;
};

static void push(struct evaluation *x, uint64_t value)
{
	x->has_failed = x->has_failed || x->depth == OPERANDS_MAX;
	if (!x->has_failed)
		x->operands[x->depth++] =
			x->step->subject->arch->word == 4 ? (uint32_t)value : value;
}

static uint64_t pop(struct evaluation *x)
{
	x->has_failed = x->has_failed || x->depth == 0;
	return x->has_failed ? 0 : x->operands[--x->depth];
}

static uint64_t register_value(struct evaluation *x, uint64_t number)
{
	const struct arch *arch = x->step->subject->arch;

	x->has_failed = x->has_failed || number >= arch->dwarf_count;
	return x->has_failed ? 0 : x->step->registers.slots[arch->dwarf_slots[number]];
}

static uint64_t load(struct evaluation *x, uint64_t address)
{
	uint64_t value = 0;

	x->has_failed = x->has_failed ||
			!reader_le(x->step->stack, address, x->step->subject->arch->word, &value);
	return value;
}

static uint64_t combine(struct evaluation *x, uint8_t operation)
{
	const uint64_t b = pop(x), a = pop(x);

	switch (operation) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_shl:
		return a << b % 64;
	case DW_OP_shr:
		return a >> b % 64;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	case DW_OP_gt:
		return (int64_t)a > (int64_t)b;
	case DW_OP_le:
		return (int64_t)a <= (int64_t)b;
	case DW_OP_lt:
		return (int64_t)a < (int64_t)b;
	default:
		x->has_failed = true;
		return 0;
	}
}

static void apply(struct evaluation *x, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_call_frame_cfa:
		push(x, x->cfa);
		break;
	case DW_OP_lit0 ... DW_OP_lit31:
		push(x, op->atom - (unsigned)DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(x, op->number);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push(x, register_value(x, op->atom - (unsigned)DW_OP_breg0) + op->number);
		break;
	case DW_OP_bregx:
		push(x, register_value(x, op->number) + op->number2);
		break;
	case DW_OP_regx:
		push(x, register_value(x, op->number));
		x->is_value = true;
		break;
	case DW_OP_plus_uconst:
		push(x, pop(x) + op->number);
		break;
	case DW_OP_deref:
		push(x, load(x, pop(x)));
		break;
	case DW_OP_drop:
		pop(x);
		break;
	case DW_OP_stack_value:
		x->is_value = true;
		break;
	default:
		push(x, combine(x, op->atom));
	}
}

static bool evaluate(struct evaluation x, const Dwarf_Op *ops, size_t count, uint64_t *out)
{
	for (size_t i = 0; i < count; i++)
		apply(&x, &ops[i]);
	const uint64_t value = x.is_value ? pop(&x) : load(&x, pop(&x));
	if (!x.has_failed)
		*out = value;
	return !x.has_failed;
}

static enum step_result apply_rules(struct step *s, Dwarf_Frame *rules)
{
	const struct arch *arch = s->subject->arch;
	struct evaluation x = { s };
	struct registers caller = s->registers;
	Dwarf_Op room[3], *ops = NULL;
	size_t count = 0;
	bool is_signal_frame = false;

	if (dwarf_frame_cfa(rules, &ops, &count) != 0 ||
	    !evaluate((struct evaluation){ s, .is_value = true }, ops, count, &x.cfa))
		return STEP_FAILED;
	caller.slots[arch->sp_slot] = x.cfa;
	/* A register that has no rule, or whose place cannot be read, keeps its value. */
	for (size_t n = 0; n < arch->dwarf_count; n++)
		if (dwarf_frame_register(rules, (int)n, room, &ops, &count) == 0 && count > 0)
			evaluate(x, ops, count, &caller.slots[arch->dwarf_slots[n]]);
	if (dwarf_frame_register(rules, dwarf_frame_info(rules, NULL, NULL, &is_signal_frame), room,
				 &ops, &count) != 0)
		return STEP_FAILED;
	/* A function that has made no call yet has its return address in the link register. */
	const bool is_in_link = count == 0 && !ops && arch->link_slot && s->is_exact;
	if (count == 0 && !is_in_link)
		return ops || !arch->link_slot ? STEP_OUTERMOST : STEP_FAILED;
	uint64_t pc = caller.slots[arch->link_slot];
	if (!is_in_link && !evaluate(x, ops, count, &pc))
		return STEP_FAILED;
	caller.slots[arch->pc_slot] = arch_plain_pc(arch, &caller, pc);
	s->registers = caller;
	s->is_exact = is_signal_frame;
	return STEP_DONE;
}

enum step_result step_by_tables(struct step *s)
{
	struct subject_module *m = subject_module_at(s->subject, step_instruction(s));
	SCOPED_FREE Dwarf_Frame *rules = m ? module_unwind_rules(m, step_instruction(s)) : NULL;

	return rules ? apply_rules(s, rules) : STEP_UNKNOWN;
}
