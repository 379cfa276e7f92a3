#include "analysis/sandboxed/elf_file.h"

#include <libiberty/demangle.h>
#include <sys/mman.h>

#include "analysis/sandboxed/protocol.h"
#include "base/sys/io.h"

void elf_files_release(struct elf_files *files)
{
	VEC_EACH(f, files) {
		elf_end(f->elf);
		if (f->image)
			munmap(f->image, f->size);
		fd_release(&f->fd);
	}
	VEC_RELEASE(files);
}

Elf *elf_file_open(struct elf_file *f)
{
	if (f->image || f->fd <= 0)
		return f->elf;
	/* libelf writes to the image when it decompresses a section. */
	void *image = mmap(NULL, f->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
			   f->fd, (off_t)f->start);
	if (image == MAP_FAILED)
		return NULL;
	/* Our memory may be locked out of swap, and a large file must not stay in memory for that.
	 */
	munlock(image, f->size);
	f->image = image;
	f->elf = elf_memory(image, f->size);
	if (elf_kind(f->elf) != ELF_K_ELF)
		elf_end(TAKE(f->elf));
	return f->elf;
}

bool elf_files_add(struct elf_files *files, int fd, struct cursor message)
{
	struct elf_file file = { fd, cursor_le(&message, 8) };

	file.size = cursor_le(&message, 8);
	return VEC_PUSH(files, ERR_IGNORED, file);
}

Elf *elf_files_at(struct elf_files *files, size_t n)
{
	return n < files->len ? elf_file_open(&files->items[n]) : NULL;
}

Elf_Scn *elf_find_section(Elf *elf, const char *name)
{
	Elf_Scn *last = NULL;
	size_t names = 0;
	GElf_Shdr header;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    !(header.sh_flags & SHF_GROUP) &&
		    span_is(span_of(elf_strptr(elf, names, header.sh_name)), name))
			last = section;
	return last;
}

struct span section_bytes(Elf_Scn *section)
{
	const Elf_Data *data = elf_getdata(section, NULL);

	return data && data->d_buf ? SPAN(data->d_buf, data->d_size) : (struct span){ 0 };
}

struct span elf_bytes_at(Elf *elf, uint64_t address, uint32_t flags)
{
	size_t size = 0;
	const char *image = elf_rawfile(elf, &size);
	GElf_Phdr h;

	for (int i = 0; gelf_getphdr(elf, i, &h); i++)
		if (h.p_type == PT_LOAD && (h.p_flags & flags) == flags &&
		    address - h.p_vaddr < h.p_filesz)
			return span_from(span_slice(SPAN(image, size), h.p_offset, h.p_filesz),
					 address - h.p_vaddr);
	return (struct span){ 0 };
}

static bool visit_table(Elf *elf, Elf_Scn *section, symbol_visitor *visit, void *context)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!gelf_getshdr(section, &header) ||
	    (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB))
		return true;
	Elf_Data *table = elf_getdata(section, NULL);
	for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
		const char *name = symbol.st_value != 0
					   ? elf_strptr(elf, header.sh_link, symbol.st_name)
					   : NULL;
		if (name && !visit(context, name, &symbol))
			return false;
	}
	return true;
}

void elf_visit_symbols(Elf *elf, symbol_visitor *visit, void *context)
{
	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(elf, section)) && visit_table(elf, section, visit, context);)
		continue;
}

struct symbol_query {
	struct span name;
	uint64_t value;
};

static bool keep_if_named(void *context, const char *name, const GElf_Sym *symbol)
{
	struct symbol_query *query = context;

	if (span_is(query->name, name))
		query->value = symbol->st_value;
	return query->value == 0;
}

uint64_t elf_find_symbol(Elf *elf, struct span name)
{
	struct symbol_query query = { name };

	if (name.len > 0)
		elf_visit_symbols(elf, keep_if_named, &query);
	return query.value;
}

uint64_t elf_link_address(Elf *elf)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_LOAD)
			return header.p_vaddr - header.p_offset;
	return 0;
}

void symbol_add_name(struct buf *out, const char *symbol)
{
	struct span rest = span_of(symbol);
	struct span unversioned = span_cut(&rest, '@');
	/* ThinLTO adds a hash to the name of a function that it makes visible to other files. */
	SCOPED_FREE char *plain = span_dup(span_cut_at(&unversioned, ".llvm."));
	const bool is_mangled =
		span_starts(span_of(plain), "_Z") || span_starts(span_of(plain), "_R");
	SCOPED_FREE char *demangled =
		is_mangled ? cplus_demangle(plain, DMGL_AUTO | DMGL_ANSI) : NULL;

	buf_add(out, span_slice(span_of(demangled ? demangled : plain), 0, NAME_LEN_MAX));
}
