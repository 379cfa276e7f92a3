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
	void *image =
		mmap(NULL, f->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, f->fd, 0);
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

Elf *elf_file_take(struct elf_file *f)
{
	elf_file_open(f);
	return TAKE(f->elf);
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
	SCOPED_FREE char *plain = span_dup(span_cut(&rest, '@'));
	const bool is_mangled =
		span_starts(span_of(plain), "_Z") || span_starts(span_of(plain), "_R");
	SCOPED_FREE char *demangled =
		is_mangled ? cplus_demangle(plain, DMGL_AUTO | DMGL_ANSI) : NULL;

	buf_add(out, span_slice(span_of(demangled ? demangled : plain), 0, NAME_LEN_MAX));
}
