#include "analysis/sandboxed/subject.h"

#define IMAGE_MAX (64 * KIB)

void subject_release(struct subject *s)
{
	dwfl_end(TAKE(s->dwfl));
	VEC_EACH(m, &s->modules)
		buf_release(&m->image);
	VEC_RELEASE(&s->modules);
	VEC_RELEASE(&s->code);
	elf_files_release(&s->files);
	pages_release(&s->pages);
	ARRAY_EACH(cached, s->names) {
		buf_release(&cached->name);
		cached->address = 0;
	}
}

static Elf *open_image(struct subject_module *m)
{
	while (m->image.len < MIN(m->end - m->start, IMAGE_MAX) &&
	       reader_add(pages_reader(&m->subject->pages), m->start + m->image.len, PAGE_BYTES,
			  &m->image, ERR_IGNORED))
		continue;
	return m->image.len > 0 ? elf_memory((char *)m->image.data, m->image.len) : NULL;
}

static int find_elf(Dwfl_Module *module, void **userdata, const char *name, Dwarf_Addr base,
		    char **file_name, Elf **elf)
{
	(void)module, (void)name, (void)base, (void)file_name;
	struct subject_module *m = *userdata;

	*elf = m->is_in_memory ? open_image(m) : elf_file_take(m->file);
	return -1;
}

/* Names come from the binaries alone, so that they are the same on every host. */
static int find_no_debuginfo(Dwfl_Module *module, void **userdata, const char *name,
			     Dwarf_Addr base, const char *file_name, const char *link,
			     GElf_Word crc, char **found)
{
	(void)module, (void)userdata, (void)name, (void)base, (void)file_name, (void)link,
		(void)crc, (void)found;
	return -1;
}

static bool report_modules(struct subject *s)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = find_elf,
						  .find_debuginfo = find_no_debuginfo };

	s->dwfl = dwfl_begin(&callbacks);
	if (!s->dwfl)
		return false;
	VEC_EACH(m, &s->modules) {
		void **userdata = NULL;
		Dwfl_Module *module = dwfl_report_module(s->dwfl, "module", m->start, m->end);
		if (module &&
		    dwfl_module_info(module, &userdata, NULL, NULL, NULL, NULL, NULL, NULL))
			*userdata = m;
	}
	return dwfl_report_end(s->dwfl, NULL, NULL) == 0;
}

bool subject_load(struct subject *s, struct elf_files *files, struct cursor question)
{
	const uint64_t machine = cursor_le(&question, 2);

	subject_release(s);
	s->arch = arch_find(machine, cursor_le(&question, 1));
	s->files = TAKE(*files);
	VEC_EACH(file, &s->files) {
		struct subject_module m = { s, file, .start = cursor_le(&question, 8) };
		m.end = cursor_le(&question, 8);
		m.is_in_memory = cursor_le(&question, 1);
		if (!VEC_PUSH(&s->modules, ERR_IGNORED, m))
			return false;
	}
	while (question.rest.len > 0 && !question.overrun) {
		struct code_range range = { .start = cursor_le(&question, 8) };
		range.end = cursor_le(&question, 8);
		if (!VEC_PUSH(&s->code, ERR_IGNORED, range))
			return false;
	}
	return s->arch && !question.overrun && report_modules(s);
}

bool subject_has_code_at(const struct subject *s, uint64_t address)
{
	const struct code_range *range = VEC_FLOOR(&s->code, start, address);

	return range && address < range->end;
}

struct span subject_name_at(struct subject *s, uint64_t address)
{
	/* A symbol that has no size is taken to name so many bytes. */
	enum { LABEL_REACH = 64 };
	struct cached_name *cached = &s->names[address % NAMES_CACHED];
	GElf_Off offset = 0;
	GElf_Sym symbol;

	if (cached->address == address)
		return buf_span(&cached->name);
	Dwfl_Module *module = dwfl_addrmodule(s->dwfl, address);
	const char *name =
		module ? dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL)
		       : NULL;
	cached->address = address;
	buf_truncate(&cached->name, 0);
	if (name && offset < (symbol.st_size ? symbol.st_size : LABEL_REACH))
		symbol_add_name(&cached->name, name);
	return buf_span(&cached->name);
}
