#include "analysis/stack/lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

#include "base/sys/clock.h"

#define ANSWER_MAX (64 * MIB)
#define TIMEOUT (60 * SECOND)

struct question {
	const struct line_files *files;
	const json_t *offsets;
};

static uint64_t link_address(Elf *elf)
{
	GElf_Phdr header;
	for (int i = 0; gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_LOAD)
			return header.p_vaddr - header.p_offset;
	return 0;
}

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

static void add_place(json_t *places, const char *function, const char *file, uint64_t line)
{
	json_t *place = json_append_object(places);
	SCOPED(buf) name = { 0 };
	confined_add_name(&name, function);
	json_put_span(place, "function", buf_span(&name));
	if (file && line > 0) {
		json_put_text(place, "file", file);
		json_put_count(place, "line", line);
	}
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

static void describe(Dwarf *dwarf, uint64_t address, json_t *places)
{
	Dwarf_Die unit;
	struct chain chain = { .len = 0 };
	Dwarf_Files *files = NULL;
	int first_line = 0;
	if (!dwarf || !find_unit(dwarf, address, &unit))
		return;
	Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
	const char *file = dwarf_linesrc(row, NULL, NULL);
	uint64_t line = dwarf_lineno(row, &first_line) == 0 ? (uint64_t)first_line : 0;
	dwarf_getsrcfiles(&unit, &files, NULL);
	if (!find_functions(&unit, address, 0, &chain) || chain.len == 0)
		add_place(places, NULL, file, line);
	while (chain.len > 0) {
		Dwarf_Die *function = &chain.functions[--chain.len];
		add_place(places, name_of(function), file, line);
		file = dwarf_filesrc(files, number_of(function, DW_AT_call_file), NULL, NULL);
		line = number_of(function, DW_AT_call_line);
	}
}

static void serve(int socket, void *context)
{
	const struct question *q = context;
	Elf *binary = confined_open(&q->files->binary);
	Elf *debug = confined_open(&q->files->debug);
	Dwarf *dwarf = dwarf_begin_elf(debug ? debug : binary, DWARF_C_READ, NULL);
	Dwarf *shared = dwarf_begin_elf(confined_open(&q->files->shared_debug), DWARF_C_READ, NULL);
	const uint64_t base = link_address(binary ? binary : debug);
	json_t *answer = json_object();
	SCOPED(buf) text = { 0 };
	if (dwarf && shared)
		dwarf_setalt(dwarf, shared);
	JSON_EACH(offset, q->offsets) {
		json_t *places = json_array();
		describe(dwarf, base + (uint64_t)json_integer_value(offset), places);
		json_array_append_new(json_list(answer, "places"), places);
	}
	json_format(&text, answer, JSON_COMPACT);
	ignore_result(message_send(socket, buf_span(&text), 0, ERR_IGNORED));
}

bool lines_look_up(const struct line_files *files, const json_t *offsets, json_t **out,
		   struct err *e)
{
	struct question q = { files, offsets };
	const int fds[] = { files->binary.fd ? files->binary.fd : -1,
			    files->debug.fd ? files->debug.fd : -1,
			    files->shared_debug.fd ? files->shared_debug.fd : -1 };
	SCOPED(child) child = { 0 };
	SCOPED(buf) text = { 0 };
	json_auto_t *answer = NULL;
	if (!confined_start(&child, &(struct child_task){ serve, &q, fds, ARRAY_LEN(fds) }, e) ||
	    !message_receive(child.socket, ANSWER_MAX, deadline_in(TIMEOUT), &text, NULL, e) ||
	    !json_parse(buf_span(&text), &answer, e))
		return false;
	*out = json_incref(json_at(answer, "places"));
	return true;
}
