#include "analysis/sandboxed/instruction.h"

#include <dlfcn.h>
#include <stdio.h>

#include "base/sys/io.h"
#include "tests/unit/unit.h"

struct tally {
	size_t listed, decoded;
};

/* The word after any prefixes. */
static struct span take_mnemonic(struct span *text)
{
	struct span word = span_word(text);

	while (span_is(word, "repz") || span_is(word, "bnd") || span_is(word, "notrack") ||
	       span_is(word, "data16") || span_is(word, "addr32") || span_starts(word, "rex") ||
	       span_is(word, "ds") || span_is(word, "cs"))
		word = span_word(text);
	return word;
}

static enum flow take_flow(struct span *text)
{
	struct span name = take_mnemonic(text);
	const bool is_indirect = span_starts(span_trim(*text), "*");

	span_chop(&name, "q"); /* before binutils 2.36, as in "jmpq" */
	if (span_is(name, "call"))
		return is_indirect ? FLOW_INDIRECT_CALL : FLOW_CALL;
	if (span_is(name, "jmp"))
		return is_indirect ? FLOW_INDIRECT_JUMP : FLOW_JUMP;
	if (span_starts(name, "j") || span_starts(name, "loop") || span_is(name, "xbegin"))
		return FLOW_BRANCH;
	if (span_is(name, "hlt") || span_is(name, "int3") || span_is(name, "ud2"))
		return FLOW_TRAP;
	return span_is(name, "ret") ? FLOW_RETURN : FLOW_NEXT;
}

/* A line is "ADDRESS:<tab>BYTES<tab>TEXT". */
static bool agrees_with(struct span line, size_t word, struct tally *t)
{
	enum { FWAIT = 0x9b };
	uint8_t bytes[INSTRUCTION_LEN_MAX] = { 0 };
	uint64_t address = 0, value = 0;
	size_t len = 0;
	struct instruction in;

	if (!span_to_u64(span_trim(span_cut(&line, ':')), 16, &address) || !span_skip(&line, "\t"))
		return true;
	for (struct span hex = span_cut(&line, '\t');
	     len < sizeof bytes && span_to_u64(span_word(&hex), 16, &value);)
		bytes[len++] = (uint8_t)value;
	t->listed++;
	/* objdump joins fwait to the instruction after it. */
	if (bytes[0] == FWAIT ||
	    !instruction_decode((struct code){ SPAN_OF_ARRAY(bytes), address, word }, &in))
		return true;
	t->decoded++;
	const bool has_target =
		in.flow == FLOW_CALL || in.flow == FLOW_JUMP || in.flow == FLOW_BRANCH;
	return in.next == address + len && in.flow == take_flow(&line) &&
	       (!has_target || (span_to_u64(span_word(&line), 16, &value) && value == in.target)) &&
	       !instruction_decode((struct code){ SPAN(bytes, len - 1), address, word }, &in);
}

static void compare_with_objdump(const char *path, size_t word)
{
	// NOLINTNEXTLINE(cert-env33-c)
	FILE *listing = popen(path_format("objdump -d --insn-width=15 %s", path).text, "r");
	struct tally t = { 0 };
	char line[4096];

	assert_non_null(listing);
	while (fgets(line, sizeof line, listing))
		if (!agrees_with(span_of(line), word, &t))
			fail_at(__FILE__, __LINE__, line);
	assert_int_equal(pclose(listing), 0);
	assert_true(t.listed > 10000 && t.listed - t.decoded < t.listed / 1000);
}

static void instructions_are_decoded_as_objdump_decodes_them(void **state)
{
	(void)state;
	static const char *const symbols[] = { "gnu_get_libc_version", "sodium_init",
					       "ZSTD_compress" };
	Dl_info library;

	ARRAY_EACH(symbol, symbols) {
		assert_true(dladdr(dlsym(RTLD_DEFAULT, *symbol), &library));
		compare_with_objdump(library.dli_fname, 8);
	}
	compare_with_objdump("\"$(cc -m32 -print-file-name=libc.so.6)\"", 4);
}

int test_instruction(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(instructions_are_decoded_as_objdump_decodes_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
