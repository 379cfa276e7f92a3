#include "analysis/sandboxed/cxx/current.h"

#include "analysis/sandboxed/runtime/memory.h"

/* Offsets in a __cxa_exception. It ends with an _Unwind_Exception, and the object follows it. */
static const struct header_layout {
	uint64_t class; /* the first word of the _Unwind_Exception */
	size_t type, primary, handler_count, unwind_header;
} layouts[] = {
	{ 0x474e5543432b2b00 /* "GNUCC++" */, 0, 0, 40, 80 },
	{ 0x434c4e47432b2b00 /* "CLNGC++", since LLVM 10 */, 16, 8, 56, 96 },
};

enum { UNWIND_HEADER_SIZE = 32, SEARCHED_MAX = 4096 };
enum { WORD = sizeof(uint64_t) };

static bool read_header(struct subject *s, uint64_t header, const struct header_layout *layout,
			struct cxx_object *out)
{
	/* std::rethrow_exception makes a header that only points to the object. */
	enum { IS_DEPENDENT = 1 };
	struct memory m = { s };
	const uint64_t size = layout->unwind_header + UNWIND_HEADER_SIZE;
	const uint64_t class = memory_u64(&m, header + layout->unwind_header);

	if ((class | IS_DEPENDENT) != (layout->class | IS_DEPENDENT) ||
	    memory_u32(&m, header + layout->handler_count) == 0)
		return false;
	const uint64_t object =
		class & IS_DEPENDENT ? memory_u64(&m, header + layout->primary) : header + size;
	const struct cxx_object found = { memory_u64(&m, object - size + layout->type), object };
	if (!m.failed)
		*out = found;
	return !m.failed;
}

static uint64_t word_at(struct subject *s, uint64_t address)
{
	return memory_u64(&(struct memory){ s }, address);
}

/* The first member of a __cxa_eh_globals points to the header of the innermost exception. */
static bool read_globals(struct subject *s, uint64_t globals, struct cxx_object *out)
{
	const uint64_t header = word_at(s, globals);

	ARRAY_EACH(layout, layouts)
		if (header != 0 && header % WORD == 0 && read_header(s, header, layout, out))
			return true;
	return false;
}

/* From the end, since a library's variables are linked after those of the program. */
static bool search_block(struct subject *s, uint64_t end, uint64_t size, struct cxx_object *out)
{
	for (uint64_t back = WORD; back <= MIN(size, SEARCHED_MAX); back += WORD)
		if (read_globals(s, round_down(end, WORD) - back, out))
			return true;
	return false;
}

static uint64_t tls_size(struct subject_module *module)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(module_binary(module), i, &header); i++)
		if (header.p_type == PT_TLS)
			return header.p_memsz;
	return 0;
}

/* The loader writes a library's number into its GOT, where a relocation asks for it. Or 0. */
static uint64_t tls_module_number(struct subject *s, struct subject_module *module)
{
	Elf_Data *table = elf_getdata(elf_find_section(module_binary(module), ".rela.dyn"), NULL);
	GElf_Rela entry;

	if (module->is_program)
		return 1;
	for (int i = 0; gelf_getrela(table, i, &entry); i++)
		if (entry.r_info == GELF_R_INFO(STN_UNDEF, R_X86_64_DTPMOD64))
			return word_at(s, module_bias(module) + entry.r_offset);
	return 0;
}

/* The thread's vector leads to each module's variables, even to those of one that dlopen loaded. */
static bool search_tls(struct subject *s, struct subject_module *runtime, uint64_t thread_pointer,
		       struct cxx_object *out)
{
	static const size_t entry_sizes[] = { 16 /* glibc */, 8 /* musl */ };
	const uint64_t size = tls_size(runtime), number = tls_module_number(s, runtime);
	const uint64_t vector = word_at(s, thread_pointer + WORD);

	/* With TLS descriptors there is no number, but the variables are below the pointer. */
	if (number == 0)
		return size > 0 && search_block(s, thread_pointer, UINT64_MAX, out);
	ARRAY_EACH(entry_size, entry_sizes)
		if (search_block(s, word_at(s, vector + number * *entry_size) + size, size, out))
			return true;
	return false;
}

/* Before LLVM 16, libc++abi has the globals in the heap, under a key of pthread_key_create. */
static bool search_keys(struct subject *s, uint64_t thread_pointer, struct cxx_object *out)
{
	/* In glibc's struct pthread. */
	enum { FIRST_VALUE = 0x318, KEY_SIZE = 16, KEY_COUNT = 32 };

	for (uint64_t key = 0; key < KEY_COUNT; key++)
		if (read_globals(s, word_at(s, thread_pointer + FIRST_VALUE + key * KEY_SIZE), out))
			return true;
	return false;
}

bool cxx_find_current(struct subject *s, struct subject_module *runtime, uint64_t thread_pointer,
		      struct cxx_object *out)
{
	/* On arm64 the program's variables follow two words at the pointer, and the libraries'
	 * follow. */
	if (s->arch->machine == EM_AARCH64)
		return search_block(
			s,
			thread_pointer + WORD + WORD +
				(runtime->is_program ? tls_size(runtime) : SEARCHED_MAX),
			UINT64_MAX, out);
	return search_tls(s, runtime, thread_pointer, out) || search_keys(s, thread_pointer, out);
}
