#include "analysis/sandboxed/module.h"

#include <unistd.h>

#include "analysis/sandboxed/protocol.h"
#include "base/sys/child.h"

#define IMAGE_MAX (64 * KIB)

void subject_module_release(struct subject_module *m)
{
	SCOPED_FREE struct module_content *c = TAKE(m->content);

	if (!c)
		return;
	dwfl_end(c->symbols.dwfl);
	dwfl_end(c->debug_symbols.dwfl);
	split_files_release(&c->split);
	debug_info_release(&c->units);
	debug_info_release(&c->shared_units);
	debug_info_release(&c->debug_frame);
	mini_debug_release(&c->mini);
	dwarf_cfi_end(c->eh_frame);
	VEC_RELEASE(&c->constants);
	elf_end(c->image_elf);
	buf_release(&c->image);
	elf_files_release(&c->binary_files);
	elf_files_release(&c->debug_files);
	elf_files_release(&c->split_files);
}

/* The examiner's end is how the parent hears of a failure. */
static struct module_content *content_of(struct subject_module *m)
{
	if (!m->content && !(m->content = calloc(1, sizeof *m->content)))
		_exit(1);
	return m->content;
}

static bool is_first_time(bool *was_done)
{
	const bool is_first = !*was_done;

	*was_done = true;
	return is_first;
}

static void ask_for_files(const struct subject_module *m, enum file_role role,
			  struct elf_files *out)
{
	uint8_t request[] = { MESSAGE_NEED_FILES, 0, 0, 0, 0, (uint8_t)role };
	SCOPED(buf) message = { 0 };

	store_le(request + 1, m->number, sizeof m->number);
	if (!message_send(m->pages->socket, SPAN_OF_ARRAY(request), 0, ERR_IGNORED))
		return;
	for (int fd = 0;
	     message_receive(m->pages->socket, KIB, UNLIMITED, &message, &fd, ERR_IGNORED);
	     fd = 0) {
		struct cursor body = cursor_at(buf_span(&message), 0);
		if (cursor_le(&body, 1) != MESSAGE_FILE)
			return;
		ignore_result(elf_files_add(out, fd, body));
	}
}

static void read_image(struct subject_module *m, struct module_content *c)
{
	while (c->image.len < MIN(m->end - m->start, IMAGE_MAX) &&
	       reader_add(pages_reader(m->pages), m->start + c->image.len, PAGE_BYTES, &c->image,
			  ERR_IGNORED))
		continue;
	c->image_elf = c->image.len > 0 ? elf_memory((char *)c->image.data, c->image.len) : NULL;
}

Elf *module_binary(struct subject_module *m)
{
	struct module_content *c = content_of(m);

	if (is_first_time(&c->has_binary)) {
		if (m->is_in_memory)
			read_image(m, c);
		else
			ask_for_files(m, FILES_BINARY, &c->binary_files);
	}
	return m->is_in_memory ? c->image_elf : elf_files_at(&c->binary_files, 0);
}

enum { OWN_DEBUG_FILE, SHARED_DEBUG_FILE };

static Elf *debug_file(struct subject_module *m, size_t which)
{
	struct module_content *c = content_of(m);

	if (is_first_time(&c->has_debug))
		ask_for_files(m, FILES_DEBUG, &c->debug_files);
	return elf_files_at(&c->debug_files, which);
}

/* A debug file keeps the addresses of its binary's segments, but not their offsets. */
uint64_t module_bias(struct subject_module *m)
{
	Elf *binary = module_binary(m);

	return m->start -
	       (binary ? elf_link_address(binary)
		       : round_down(elf_link_address(debug_file(m, OWN_DEBUG_FILE)), PAGE_BYTES));
}

static void list_constants(struct subject_module *m, struct module_content *c)
{
	enum { SEGMENTS_MAX = 64 };
	Elf *elf = module_binary(m);
	GElf_Phdr h;

	for (int i = 0; i < SEGMENTS_MAX && gelf_getphdr(elf, i, &h); i++)
		if (h.p_type == PT_LOAD && !(h.p_flags & PF_W))
			ignore_result(VEC_PUSH(
				&c->constants, ERR_IGNORED,
				(struct constant_segment){ h.p_vaddr + module_bias(m),
							   elf_bytes_at(elf, h.p_vaddr, 0) }));
}

struct span module_constants_at(struct subject_module *m, uint64_t address)
{
	struct module_content *c = content_of(m);

	if (is_first_time(&c->has_constants))
		list_constants(m, c);
	VEC_EACH(segment, &c->constants)
		if (address - segment->address < segment->bytes.len)
			return span_from(segment->bytes, address - segment->address);
	return (struct span){ 0 };
}

uint64_t module_symbol_address(struct subject_module *m, const char *name)
{
	const uint64_t value = elf_find_symbol(module_binary(m), span_of(name));

	return value != 0 ? value + module_bias(m) : 0;
}

static Elf *file_with_section(struct subject_module *m, const char *name)
{
	return debug_section_find(module_binary(m), name) ? module_binary(m)
							  : debug_file(m, OWN_DEBUG_FILE);
}

Dwarf_Frame *module_unwind_rules(struct subject_module *m, uint64_t address)
{
	struct module_content *c = content_of(m);
	Dwarf_Frame *rules = NULL;

	address -= module_bias(m);
	if (is_first_time(&c->has_eh_frame))
		c->eh_frame = dwarf_getcfi_elf(module_binary(m));
	if (dwarf_cfi_addrframe(c->eh_frame, address, &rules) == 0)
		return rules;
	if (is_first_time(&c->has_debug_frame)) {
		Elf *file = file_with_section(m, "frame");
		if (!debug_section_find(file, "frame"))
			file = mini_debug_open(&c->mini, module_binary(m), m->expanded_max);
		if (debug_info_read(&c->debug_frame, file, (const char *[]){ "frame", NULL },
				    m->expanded_max))
			debug_info_open(&c->debug_frame, file);
	}
	return dwarf_cfi_addrframe(dwarf_getcfi(c->debug_frame.dwarf), address, &rules) == 0 ? rules
											     : NULL;
}

const struct debug_info *module_units(struct subject_module *m)
{
	struct module_content *c = content_of(m);

	if (is_first_time(&c->has_units) &&
	    debug_info_open_units(&c->units, file_with_section(m, "info"), m->expanded_max) &&
	    debug_info_open_units(&c->shared_units, debug_file(m, SHARED_DEBUG_FILE),
				  m->expanded_max))
		dwarf_setalt(c->units.dwarf, c->shared_units.dwarf);
	return &c->units;
}

bool module_split_unit(struct subject_module *m, Dwarf_Die *skeleton, Dwarf_Die *out)
{
	struct module_content *c = content_of(m);

	if (is_first_time(&c->has_split)) {
		ask_for_files(m, FILES_SPLIT, &c->split_files);
		split_files_read(&c->split, &c->split_files, m->expanded_max);
	}
	return split_files_find_unit(&c->split, &c->units, skeleton, out);
}

/* libdwfl takes over the handle, so it gets one of its own. */
static int find_elf(Dwfl_Module *module, void **userdata, const char *name, Dwarf_Addr base,
		    char **file_name, Elf **elf)
{
	(void)module, (void)name, (void)base, (void)file_name;
	size_t size = 0;
	char *image = elf_rawfile(*userdata, &size);

	*elf = elf_memory(image, size);
	return -1;
}

static int find_no_debuginfo(Dwfl_Module *module, void **userdata, const char *name,
			     Dwarf_Addr base, const char *file_name, const char *link,
			     GElf_Word crc, char **found)
{
	(void)module, (void)userdata, (void)name, (void)base, (void)file_name, (void)link,
		(void)crc, (void)found;
	return -1;
}

static void open_symbols(struct symbol_table *t, Elf *elf)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = find_elf,
						  .find_debuginfo = find_no_debuginfo };
	void **userdata = NULL;

	t->dwfl = elf ? dwfl_begin(&callbacks) : NULL;
	Dwfl_Module *module = t->dwfl ? dwfl_report_module(t->dwfl, "module", 0, INT64_MAX) : NULL;
	if (!dwfl_module_info(module, &userdata, NULL, NULL, NULL, NULL, NULL, NULL))
		return;
	*userdata = elf;
	if (dwfl_report_end(t->dwfl, NULL, NULL) == 0 && dwfl_module_getelf(module, &t->bias))
		t->module = module;
}

static struct symbol symbol_in(struct subject_module *m, struct symbol_table *t, Elf *elf,
			       uint64_t address)
{
	/* A symbol that has no size is taken to name so many bytes. */
	enum { LABEL_REACH = 64 };
	GElf_Off offset = 0;
	GElf_Sym symbol;

	if (is_first_time(&t->was_opened))
		open_symbols(t, elf);
	const char *name =
		t->module ? dwfl_module_addrinfo(t->module, address - module_bias(m) + t->bias,
						 &offset, &symbol, NULL, NULL, NULL)
			  : NULL;
	if (!name || offset >= (symbol.st_size ? symbol.st_size : LABEL_REACH))
		return (struct symbol){ 0 };
	return (struct symbol){ name, address - offset };
}

struct symbol module_symbol_at(struct subject_module *m, uint64_t address)
{
	return symbol_in(m, &content_of(m)->symbols, module_binary(m), address);
}

struct symbol module_debug_symbol_at(struct subject_module *m, uint64_t address)
{
	return symbol_in(m, &content_of(m)->debug_symbols, debug_file(m, OWN_DEBUG_FILE), address);
}
