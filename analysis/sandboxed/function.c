#include "analysis/sandboxed/function.h"

#include "analysis/sandboxed/instruction.h"
#include "base/data/vec.h"

/* More would use up the breakpoints, perhaps on callers that never run. */
enum { KNOWN_SITES_MAX = 8 };

/* The code from `offset` to the end of its segment; no bytes unless that is executable. */
static struct code code_at(Elf *elf, uint64_t offset)
{
	GElf_Ehdr header = { 0 };

	gelf_getehdr(elf, &header);
	return (struct code){ elf_bytes_at(elf, elf_link_address(elf) + offset, PF_X), offset,
			      elf_word(elf), header.e_machine };
}

static bool decode_at(struct code code, uint64_t address, struct instruction *out)
{
	code.bytes = span_from(code.bytes, address - code.address);
	code.address = address;
	return instruction_decode(code, out);
}

struct functions {
	struct code *items;
	size_t len, capacity;
};

static void functions_release(struct functions *all)
{
	VEC_RELEASE(all);
}

static void list_functions(Elf *elf, struct functions *all)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB))
			continue;
		Elf_Data *table = elf_getdata(section, NULL);
		for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
			if (symbol.st_value == 0 || (GELF_ST_TYPE(symbol.st_info) != STT_FUNC &&
						     GELF_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC))
				continue;
			struct code code = code_at(elf, symbol.st_value - elf_link_address(elf));
			code.bytes = span_slice(code.bytes, 0, symbol.st_size);
			if (!VEC_PUSH(all, ERR_IGNORED, code))
				return;
		}
	}
}

enum byte_role { BYTE_UNSEEN, BYTE_FIRST, BYTE_LATER };

/* A visit to each instruction that the function's entry leads to, within the function. */
struct walk {
	struct code function;
	uint64_t callee;
	uint8_t *roles; /* an enum byte_role for each of its bytes */
	VEC(uint64_t) pending;
	struct code_offsets returns;
	struct code_offsets return_sites; /* of its calls of `callee` */
	bool has_other_exits;
};

static void walk_release(struct walk *w)
{
	free(w->roles);
	VEC_RELEASE(&w->pending);
}

static bool is_inside(const struct walk *w, uint64_t address)
{
	return address - w->function.address < w->function.bytes.len;
}

static bool go_to(struct walk *w, uint64_t address)
{
	w->has_other_exits = w->has_other_exits || !is_inside(w, address);
	return !is_inside(w, address) || VEC_PUSH(&w->pending, ERR_IGNORED, address);
}

/* A call that is the last instruction is of a function that never returns. */
static bool go_past_call(struct walk *w, const struct instruction *call)
{
	return !is_inside(w, call->next) || go_to(w, call->next);
}

static bool follow(struct walk *w, uint64_t address, const struct instruction *in)
{
	switch (in->flow) {
	case FLOW_NEXT:
		return go_to(w, in->next);
	case FLOW_CALL:
		if (in->target == w->callee)
			code_offsets_add(&w->return_sites, in->next);
		/* Assembly calls into its own middle to get the address of data after the call. */
		return (!is_inside(w, in->target) || in->target == w->function.address) &&
		       go_past_call(w, in);
	case FLOW_INDIRECT_CALL:
		return go_past_call(w, in);
	case FLOW_BRANCH:
		return go_to(w, in->target) && go_to(w, in->next);
	case FLOW_JUMP:
		return go_to(w, in->target);
	case FLOW_INDIRECT_JUMP:
		w->has_other_exits = true;
		return true;
	case FLOW_RETURN:
		return code_offsets_add(&w->returns, address);
	case FLOW_TRAP:
		return true;
	}
	return false;
}

/* False if the instruction is unknown, or overlaps another. */
static bool visit(struct walk *w, uint64_t address)
{
	uint8_t *roles = &w->roles[address - w->function.address];
	struct instruction in;

	if (*roles == BYTE_FIRST)
		return true;
	if (!decode_at(w->function, address, &in) || !span_is_zero(SPAN(roles, in.next - address)))
		return false;
	memset(roles, BYTE_LATER, in.next - address);
	*roles = BYTE_FIRST;
	return follow(w, address, &in);
}

/* After a failure, nothing that the walk has found can be relied on. */
static bool walk_run(struct walk *w)
{
	w->roles = calloc(w->function.bytes.len + 1, 1);
	bool fine = w->roles && go_to(w, w->function.address);

	while (fine && w->pending.len > 0)
		fine = visit(w, w->pending.items[--w->pending.len]);
	return fine;
}

static void find_return_sites(const struct functions *all, uint64_t callee,
			      struct code_offsets *sites)
{
	VEC_EACH(caller, all) {
		SCOPED(walk) w = { *caller, callee };
		if (instructions_may_call(*caller, callee) && walk_run(&w))
			VEC_EACH(site, &w.return_sites)
				code_offsets_add(sites, *site);
		if (sites->len >= KNOWN_SITES_MAX)
			break;
	}
	sites->len = MIN(sites->len, KNOWN_SITES_MAX);
}

static enum breakpoint_safety safety_at(Elf *elf, uint64_t offset)
{
	struct instruction in;

	return instruction_decode(code_at(elf, offset), &in) ? in.safety : BREAKPOINT_UNSAFE;
}

static void add_offsets(struct buf *answer, const struct code_offsets *all)
{
	buf_add_le(answer, all->len, 1);
	for (size_t i = 0; i < all->len; i++)
		buf_add_le(answer, all->items[i], 8);
}

void function_answer_code(Elf *elf, uint64_t offset, struct buf *answer)
{
	SCOPED(functions) all = { 0 };
	const struct code *function = NULL;

	list_functions(elf, &all);
	VEC_EACH(f, &all)
		if (f->address == offset && (!function || f->bytes.len > function->bytes.len))
			function = f;
	if (!function)
		return;
	SCOPED(walk) w = { *function };
	struct function_code found = { .entry = safety_at(elf, offset), .has_other_exits = true };
	if (walk_run(&w)) {
		found.returns = w.returns;
		found.has_other_exits = w.has_other_exits;
	}
	if (found.has_other_exits)
		find_return_sites(&all, offset, &found.return_sites);
	buf_add_le(answer, found.entry, 1);
	add_offsets(answer, &found.returns);
	buf_add_byte(answer, found.has_other_exits);
	add_offsets(answer, &found.return_sites);
}

/* A function can be entered with some other word where its return address should be. */
static bool follows_call(Elf *elf, uint64_t offset)
{
	struct instruction in;

	for (uint64_t len = 1; len <= INSTRUCTION_LEN_MAX; len++)
		if (instruction_decode(code_at(elf, offset - len), &in) && in.next == offset &&
		    (in.flow == FLOW_CALL || in.flow == FLOW_INDIRECT_CALL))
			return true;
	return false;
}

void function_answer_return_site(Elf *elf, uint64_t offset, struct buf *answer)
{
	buf_add_le(answer, follows_call(elf, offset) ? safety_at(elf, offset) : BREAKPOINT_UNSAFE,
		   1);
}
