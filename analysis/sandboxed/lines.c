#include "analysis/sandboxed/lines.h"

#include <dwarf.h>

#include "analysis/sandboxed/code_hash.h"
#include "analysis/sandboxed/protocol.h"
#include "base/data/optional.h"

/* Not all compilers write .debug_aranges, and those that do may leave units out. */
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit)
{
	if (dwarf_addrdie(dwarf, address, unit) && dwarf_haspc(unit, address) > 0)
		return true;
	for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, unit, NULL) == 0;)
		if (dwarf_haspc(unit, address) > 0)
			return true;
	return false;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint64_t number_in(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value = 0;
	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

/* The declaration, which lies inside the namespaces and classes that the function belongs to. */
static Dwarf_Die declaration_of(Dwarf_Die function)
{
	enum { HOPS_MAX = 8 };
	Dwarf_Attribute attribute;

	for (int i = 0; i < HOPS_MAX; i++)
		if ((!dwarf_attr(&function, DW_AT_abstract_origin, &attribute) &&
		     !dwarf_attr(&function, DW_AT_specification, &attribute)) ||
		    !dwarf_formref_die(&attribute, &function))
			break;
	return function;
}

/* Moves `scope` to its child that is, or holds, the entry at `offset`. */
static bool descend_to(Dwarf_Die *scope, Dwarf_Off offset)
{
	Dwarf_Die next;

	if (dwarf_child(scope, scope) != 0)
		return false;
	while (dwarf_siblingof(scope, &next) == 0 && dwarf_dieoffset(&next) <= offset)
		*scope = next;
	return true;
}

static void add_scopes(struct buf *name, Dwarf_Die declaration)
{
	const Dwarf_Off offset = dwarf_dieoffset(&declaration);
	Dwarf_Die scope;

	if (!dwarf_diecu(&declaration, &scope, NULL, NULL))
		return;
	while (descend_to(&scope, offset) && dwarf_dieoffset(&scope) < offset) {
		const int tag = dwarf_tag(&scope);
		if (tag == DW_TAG_namespace)
			buf_printf(name,
				   "%s::", text_or(dwarf_diename(&scope), "(anonymous namespace)"));
		else if ((tag == DW_TAG_structure_type || tag == DW_TAG_class_type) &&
			 dwarf_diename(&scope))
			buf_printf(name, "%s::", dwarf_diename(&scope));
	}
}

/* gcc gives no mangled name to a function that is private to its file. */
static void add_name(struct buf *name, Dwarf_Die *function)
{
	const struct span linkage = span_of(text_of(function, DW_AT_linkage_name));
	const char *plain = text_of(function, DW_AT_name);

	if (span_starts(linkage, "_Z") || span_starts(linkage, "_R")) {
		symbol_add_name(name, (const char *)linkage.data);
	} else if (plain) {
		add_scopes(name, declaration_of(*function));
		buf_add_text(name, plain);
	}
}

static void add_place(struct buf *answer, const struct buf *function, const char *file,
		      uint64_t line)
{
	message_add_text(answer, span_slice(buf_span(function), 0, NAME_LEN_MAX));
	message_add_text(answer, span_of(line > 0 ? file : NULL));
	buf_add_le(answer, line, 4);
}

enum { DEPTH_MAX = 128 };

struct chain {
	uint64_t address;
	uint64_t split_base; /* what the ranges of a split unit count from, which libdw cannot know
			      */
	Dwarf_Die functions[DEPTH_MAX]; /* outermost first */
	size_t len;
};

static bool covers(Dwarf_Die *die, const struct chain *chain)
{
	Dwarf_Addr base = 0, start = 0, end = 0;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		const uint64_t shift =
			base == 0 && dwarf_hasattr(die, DW_AT_ranges) ? chain->split_base : 0;
		if (chain->address >= start + shift && chain->address < end + shift)
			return true;
	}
	return false;
}

/* libdw's own search looks into no namespace, where Rust keeps all its functions. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_MAX
static bool find_functions(Dwarf_Die *parent, size_t depth, struct chain *chain)
{
	Dwarf_Die die;
	for (int end = depth < DEPTH_MAX ? dwarf_child(parent, &die) : 1; end == 0;
	     end = dwarf_siblingof(&die, &die)) {
		const int tag = dwarf_tag(&die);
		const bool is_function =
			tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
		if ((is_function || tag == DW_TAG_lexical_block) && covers(&die, chain)) {
			if (is_function)
				chain->functions[chain->len++] = die;
			find_functions(&die, depth + 1, chain);
			return true;
		}
		const bool may_hold = tag == DW_TAG_namespace || tag == DW_TAG_module ||
				      tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
				      tag == DW_TAG_subprogram;
		if (may_hold && chain->len == 0 && find_functions(&die, depth + 1, chain))
			return true;
	}
	return false;
}

/* A debug file may have symbols where it has no DWARF. */
static void describe_by_symbol(struct subject_module *m, uint64_t address, const char *file,
			       uint64_t line, struct buf *answer)
{
	struct symbol symbol = module_symbol_at(m, address);
	SCOPED(buf) name = { 0 };

	if (!symbol.name)
		symbol = module_debug_symbol_at(m, address);
	if (symbol.name)
		symbol_add_name(&name, symbol.name);
	buf_add_byte(answer, symbol.name || file);
	if (symbol.name || file)
		add_place(answer, &name, file, line);
}

static Dwarf_Addr address_of_row(Dwarf_Line *row)
{
	Dwarf_Addr address = 0;

	dwarf_lineaddr(row, &address);
	return address;
}

/* Several rows can have one address. Like gdb, this takes the last of them that begins a statement.
 */
static Dwarf_Line *find_row(Dwarf_Die *unit, Dwarf_Addr address)
{
	Dwarf_Line *last = dwarf_getsrc_die(unit, address);
	Dwarf_Lines *rows = NULL;
	size_t low = 0, high = 0;

	if (!last || dwarf_getsrclines(unit, &rows, &high) != 0)
		return last;
	while (low < high) {
		const size_t middle = low + (high - low) / 2;
		if (address_of_row(dwarf_onesrcline(rows, middle)) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	while (low-- > 0) {
		Dwarf_Line *row = dwarf_onesrcline(rows, low);
		bool is_statement = false, is_end = false;
		dwarf_linebeginstatement(row, &is_statement);
		dwarf_lineendsequence(row, &is_end);
		if (is_end || address_of_row(row) != address_of_row(last))
			break;
		if (is_statement)
			return row;
	}
	return last;
}

static void describe(struct subject_module *m, uint64_t address, struct buf *answer)
{
	Dwarf *dwarf = module_units(m)->dwarf;
	struct chain chain = { address - module_bias(m) };
	Dwarf_Die unit, split;
	Dwarf_Files *files = NULL;
	int first_line = 0;

	if (!dwarf || !find_unit(dwarf, chain.address, &unit)) {
		describe_by_symbol(m, address, NULL, 0, answer);
		return;
	}
	Dwarf_Line *row = find_row(&unit, chain.address);
	const char *file = dwarf_linesrc(row, NULL, NULL);
	uint64_t line = dwarf_lineno(row, &first_line) == 0 ? (uint64_t)first_line : 0;
	dwarf_getsrcfiles(&unit, &files, NULL);
	const bool is_split = unit_is_skeleton(&unit) && module_split_unit(m, &unit, &split);
	if (is_split)
		dwarf_lowpc(&unit, &chain.split_base);
	find_functions(is_split ? &split : &unit, 0, &chain);
	if (chain.len == 0) {
		describe_by_symbol(m, address, file, line, answer);
		return;
	}
	buf_add_byte(answer, (uint8_t)chain.len);
	while (chain.len > 0) {
		Dwarf_Die *function = &chain.functions[--chain.len];
		SCOPED(buf) name = { 0 };
		add_name(&name, function);
		add_place(answer, &name, file, line);
		file = dwarf_filesrc(files, number_in(function, DW_AT_call_file), NULL, NULL);
		line = number_in(function, DW_AT_call_line);
	}
}

bool lines_answer(struct subject *s, struct cursor question, struct buf *answer)
{
	const uint32_t number = cursor_le32(&question);
	const bool wants_hashes = cursor_le(&question, 1);

	if (number >= s->modules.len)
		return false;
	struct subject_module *m = &s->modules.items[number];
	while (question.rest.len >= sizeof(uint64_t)) {
		const uint64_t address = m->start + cursor_le(&question, 8);
		buf_add_le(answer, wants_hashes ? code_hash_at(s, m, address) : 0, 8);
		describe(m, address, answer);
	}
	/* The debug information of all modules together may not fit in memory. */
	subject_module_release(m);
	return true;
}
