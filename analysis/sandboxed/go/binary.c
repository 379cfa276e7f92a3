#include "analysis/sandboxed/go/binary.h"

#include "analysis/sandboxed/runtime/memory.h"

/* No binary describes its moduledata or its function records, so a later version is not read. */
enum { MINOR_MIN = 19, MINOR_MAX = 26 };

/* The words of a moduledata. Go 1.19 has two fewer before the types. */
enum {
	MODULE_HEADER = 0,
	MODULE_FUNCTION_NAMES = 1,
	MODULE_UNITS = 4,
	MODULE_FILE_NAMES = 7,
	MODULE_PC_VALUES = 10,
	MODULE_FUNCTIONS = 13,
	MODULE_FUNCTION_INDEX = 16,
	MODULE_TEXT = 22,
	MODULE_DATA = 26,
	MODULE_BSS = 28,
	MODULE_TYPES = 37,
	MODULE_FUNCTION_DATA = 40,
	MODULE_WORDS,
};

uint32_t go_take_varint(struct cursor *c)
{
	uint32_t value = 0;

	for (unsigned shift = 0; shift < 32; shift += 7) {
		const uint32_t byte = (uint32_t)cursor_le(c, 1);
		value |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	c->overrun = true;
	return 0;
}

uint64_t go_pc_unit(const struct go_binary *b)
{
	return b->subject->arch->machine == EM_AARCH64 ? 4 : 1;
}

struct span go_binary_bytes(const struct go_binary *b, uint64_t address)
{
	return elf_bytes_at(module_binary(b->module), address - module_bias(b->module), 0);
}

struct span go_binary_range(const struct go_binary *b, struct go_range range)
{
	return span_slice(go_binary_bytes(b, range.start), 0,
			  subtract_capped(range.end, range.start));
}

static struct span build_info(struct subject_module *module)
{
	Elf *elf = module_binary(module);

	return section_bytes(elf ? elf_find_section(elf, ".go.buildinfo") : NULL);
}

bool go_is_module(struct subject_module *module)
{
	return span_starts(build_info(module), "\xff Go buildinf:");
}

/* The version and the list of modules follow the header, from Go 1.18. */
static struct cursor build_strings(struct subject_module *module)
{
	enum { FLAGS_AT = 15, HAS_STRINGS = 2, HEADER_SIZE = 32 };
	const struct span info = build_info(module);

	return span_le(info, FLAGS_AT, 1) & HAS_STRINGS ? cursor_at(info, HEADER_SIZE)
							: (struct cursor){ 0 };
}

static struct span take_string(struct cursor *c)
{
	return cursor_take(c, go_take_varint(c));
}

struct span go_binary_modules(const struct go_binary *b)
{
	enum { SENTINEL_SIZE = 16 };
	struct cursor c = build_strings(b->module);

	take_string(&c);
	return span_from(take_string(&c), SENTINEL_SIZE);
}

static struct span leading(struct span text, const char *allowed)
{
	size_t len = 0;

	while (span_only(span_slice(text, len, 1), allowed))
		len++;
	return span_slice(text, 0, len);
}

/* Of "go1.21.13 X:boringcrypto" the version is "1.21.13". Returns its minor number, or 0. */
static unsigned read_version(struct subject_module *module, struct runtime_identity *identity)
{
	struct cursor c = build_strings(module);
	struct span text = take_string(&c);
	uint64_t minor = 0;

	span_cut_at(&text, "go");
	text = leading(text, "0123456789.betarc");
	span_copy(text, identity->version, sizeof identity->version);
	return span_skip(&text, "1.") && span_to_u64(leading(text, "0123456789"), 10, &minor)
		       ? (unsigned)MIN(minor, UINT16_MAX)
		       : 0;
}

/* A module that was built in its own checkout has the version "(devel)". */
static struct version read_program_version(const struct go_binary *b)
{
	enum { REVISION_LEN = 12 };
	const struct span modules = go_binary_modules(b);
	struct span main = span_field(modules, "mod\t");

	span_word(&main);
	const struct version version = version_of_text(span_word(&main));
	return *version.text
		       ? version
		       : version_of_text(span_slice(span_field(modules, "build\tvcs.revision="), 0,
						    REVISION_LEN));
}

static uint64_t word_at(struct span words, size_t n)
{
	return span_le(words, n * sizeof(uint64_t), sizeof(uint64_t));
}

static struct go_range range_at(struct span words, size_t n)
{
	return (struct go_range){ word_at(words, n), word_at(words, n + 1) };
}

/* Its six tables are slices that are full, which shows even before relocation. */
static bool looks_like_moduledata(struct span words)
{
	for (size_t n = MODULE_FUNCTION_NAMES; n <= MODULE_FUNCTION_INDEX; n += 3)
		if (word_at(words, n + 1) == 0 || word_at(words, n + 1) != word_at(words, n + 2))
			return false;
	return true;
}

/* The header of the tables gives their offsets, which must agree with the moduledata. */
static bool agrees_with_header(const struct go_binary *b, uint64_t header)
{
	enum { HEADER_FUNCTION_COUNT = 1, HEADER_OFFSETS = 4 };
	const uint64_t magic =
		(b->minor == 19 ? 0x08000000fffffff0 : 0x08000000fffffff1) | go_pc_unit(b) << 48;
	const uint64_t tables[] = { b->function_names, b->units, b->file_names, b->pc_values,
				    b->functions };
	const struct span words = go_binary_bytes(b, header);

	for (size_t n = 0; n < ARRAY_LEN(tables); n++)
		if (tables[n] != header + word_at(words, HEADER_OFFSETS + n))
			return false;
	return word_at(words, 0) == magic &&
	       word_at(words, HEADER_FUNCTION_COUNT) == b->function_count;
}

static bool read_moduledata(struct go_binary *b, uint64_t address)
{
	const size_t missing = b->minor == 19 ? 2 : 0;
	uint8_t bytes[MODULE_WORDS * sizeof(uint64_t)];
	const struct span words = SPAN_OF_ARRAY(bytes);
	struct memory m = { b->subject };

	if (!memory_read(&m, address, bytes, sizeof bytes))
		return false;
	b->function_names = word_at(words, MODULE_FUNCTION_NAMES);
	b->units = word_at(words, MODULE_UNITS);
	b->file_names = word_at(words, MODULE_FILE_NAMES);
	b->pc_values = word_at(words, MODULE_PC_VALUES);
	b->functions = word_at(words, MODULE_FUNCTIONS);
	b->function_index = word_at(words, MODULE_FUNCTION_INDEX);
	b->function_count = word_at(words, MODULE_FUNCTION_INDEX + 1) - 1;
	b->function_data = word_at(words, MODULE_FUNCTION_DATA - missing);
	b->text = range_at(words, MODULE_TEXT);
	b->data = range_at(words, MODULE_DATA);
	b->bss = range_at(words, MODULE_BSS);
	b->types = range_at(words, MODULE_TYPES - missing);
	return agrees_with_header(b, word_at(words, MODULE_HEADER));
}

static bool find_moduledata(struct go_binary *b)
{
	Elf_Scn *section = elf_find_section(module_binary(b->module),
					    b->minor >= 26 ? ".go.module" : ".noptrdata");
	const struct span bytes = section_bytes(section);
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return false;
	for (size_t at = 0; at < bytes.len; at += sizeof(uint64_t))
		if (looks_like_moduledata(span_from(bytes, at)) &&
		    read_moduledata(b, module_bias(b->module) + header.sh_addr + at))
			return true;
	return false;
}

bool go_binary_read(struct subject *s, struct subject_module *module,
		    struct runtime_identity *identity, struct go_binary *out)
{
	struct go_binary b = { s, module, read_version(module, identity) };

	identity->program_version = read_program_version(&b);
	if (!runtime_check_machine(s, "Go", X86_64_AND_ARM64))
		return false;
	if (b.minor < MINOR_MIN || b.minor > MINOR_MAX) {
		subject_gap(s,
			    "the stacks are native only: we read Go 1.%d to 1.%d, and this is %s",
			    MINOR_MIN, MINOR_MAX,
			    *identity->version ? identity->version : "another version");
		return false;
	}
	if (!find_moduledata(&b)) {
		subject_gap(s, "the stacks are native only: Go's table of functions was not found");
		return false;
	}
	*out = b;
	return true;
}
