#include "analysis/sandboxed/lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "analysis/sandboxed/protocol.h"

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

static uint64_t number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value = 0;
	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : 0;
}

static void add_place(struct buf *answer, const char *function, const char *file, uint64_t line)
{
	SCOPED(buf) name = { 0 };

	symbol_add_name(&name, function);
	message_add_text(answer, buf_span(&name));
	message_add_text(answer, span_of(line > 0 ? file : NULL));
	buf_add_le(answer, line, 4);
}

static const char *name_of(Dwarf_Die *function)
{
	const char *linkage = text_of(function, DW_AT_linkage_name);
	return linkage && linkage[0] == '_' && (linkage[1] == 'Z' || linkage[1] == 'R')
		       ? linkage
		       : text_of(function, DW_AT_name);
}

enum { DEPTH_MAX = 128 };

struct chain {
	Dwarf_Die functions[DEPTH_MAX]; /* outermost first */
	size_t len;
};

/* libdw's own search looks into no namespace, where Rust keeps all its functions. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_MAX
static bool find_functions(Dwarf_Die *parent, uint64_t address, size_t depth, struct chain *chain)
{
	Dwarf_Die die;
	for (int end = depth < DEPTH_MAX ? dwarf_child(parent, &die) : 1; end == 0;
	     end = dwarf_siblingof(&die, &die)) {
		const int tag = dwarf_tag(&die);
		const bool is_function =
			tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
		if ((is_function || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&die, address) > 0) {
			if (is_function)
				chain->functions[chain->len++] = die;
			find_functions(&die, address, depth + 1, chain);
			return true;
		}
		const bool may_hold = tag == DW_TAG_namespace || tag == DW_TAG_module ||
				      tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
				      tag == DW_TAG_subprogram;
		if (may_hold && chain->len == 0 && find_functions(&die, address, depth + 1, chain))
			return true;
	}
	return false;
}

static void describe(Dwarf *dwarf, uint64_t address, struct buf *answer)
{
	Dwarf_Die unit;
	struct chain chain = { .len = 0 };
	Dwarf_Files *files = NULL;
	int first_line = 0;
	if (!dwarf || !find_unit(dwarf, address, &unit)) {
		buf_add_byte(answer, 0);
		return;
	}
	Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
	const char *file = dwarf_linesrc(row, NULL, NULL);
	uint64_t line = dwarf_lineno(row, &first_line) == 0 ? (uint64_t)first_line : 0;
	dwarf_getsrcfiles(&unit, &files, NULL);
	find_functions(&unit, address, 0, &chain);
	buf_add_byte(answer, (uint8_t)MAX(chain.len, 1));
	if (chain.len == 0)
		add_place(answer, NULL, file, line);
	while (chain.len > 0) {
		Dwarf_Die *function = &chain.functions[--chain.len];
		add_place(answer, name_of(function), file, line);
		file = dwarf_filesrc(files, number_of(function, DW_AT_call_file), NULL, NULL);
		line = number_of(function, DW_AT_call_line);
	}
}

void lines_answer(Elf *binary, Elf *debug, Elf *shared_debug, struct cursor offsets,
		  struct buf *answer)
{
	Dwarf *dwarf = dwarf_begin_elf(debug ? debug : binary, DWARF_C_READ, NULL);
	Dwarf *shared = dwarf_begin_elf(shared_debug, DWARF_C_READ, NULL);
	const uint64_t base = elf_link_address(binary ? binary : debug);

	if (dwarf && shared)
		dwarf_setalt(dwarf, shared);
	while (offsets.rest.len >= sizeof(uint64_t))
		describe(dwarf, base + cursor_le(&offsets, 8), answer);
	dwarf_end(dwarf);
	dwarf_end(shared);
}
