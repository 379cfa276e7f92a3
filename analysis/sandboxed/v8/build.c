#include "analysis/sandboxed/v8/build.h"

#define MISSING UINT64_MAX

/* V8 does not describe its encodings, so only these versions are read. */
static const unsigned known_versions[] = { 1103, 1204, 1306, 1401, 1406 };

static const struct item {
	/* It has one of these, which are set apart by spaces. A "__" and a type may follow. */
	const char *names;
	/* If it has none: the value in node 20, and in later ones. */
	uint8_t in_20, later;
} items[V8_ITEM_COUNT] = {
	[V8_SMI_SHIFT] = { "SmiShiftSize" },
	[V8_MAP_TYPE] = { "class_Map__instance_type" },
	[V8_TYPE_FIRST_NOT_STRING] = { "FirstNonstringType" },
	[V8_TYPE_FUNCTION] = { "type_JSFunction" },
	[V8_TYPE_SHARED] = { "type_SharedFunctionInfo" },
	[V8_TYPE_SCRIPT] = { "type_Script" },
	[V8_TYPE_SCOPE] = { "type_ScopeInfo" },
	[V8_TYPE_BYTECODE] = { "type_BytecodeArray" },
	[V8_TYPE_BYTES] = { "type_ByteArray" },
	[V8_TYPE_TRUSTED_BYTES] = { "type_TrustedByteArray", UINT8_MAX, UINT8_MAX },
	[V8_TYPE_CODE] = { "type_Code" },
	[V8_TYPE_INSTRUCTIONS] = { "type_InstructionStream" },
	[V8_ARRAY_LEN] = { "class_FixedArrayBase__length" },
	[V8_ARRAY_ITEMS] = { "class_FixedArray__data" },
	[V8_STRING_LEN] = { "class_String__length" },
	[V8_STRING_CHARACTERS] = { "class_SeqOneByteString__chars" },
	[V8_STRING_FIRST] = { "class_ConsString__first" },
	[V8_STRING_SECOND] = { "class_ConsString__second" },
	[V8_STRING_SLICE_START] = { "class_SlicedString__offset" },
	[V8_FUNCTION_SHARED] = { "class_JSFunction__shared" },
	[V8_SHARED_NAME_OR_SCOPE] = { "class_SharedFunctionInfo__name_or_scope_info" },
	[V8_SHARED_SCRIPT] = { "class_SharedFunctionInfo__script "
			       "class_SharedFunctionInfo__script_or_debug_info" },
	[V8_SCRIPT_NAME] = { "class_Script__name" },
	[V8_SCRIPT_SOURCE] = { "class_Script__source" },
	[V8_SCOPE_LOCAL_COUNT] = { "scopeinfo_idx_ncontextlocals" },
	[V8_SCOPE_LOCALS] = { "scopeinfo_idx_first_vars" },
	[V8_BYTECODE_START] = { "class_BytecodeArray__data" },
	[V8_BYTECODE_POSITIONS] = { "class_BytecodeArray__source_position_table", 32, 24 },
	[V8_CODE_INSTRUCTIONS] = { "class_Code__instruction_stream", 32 },
	[V8_CODE_START] = { "class_Code__instruction_start", 40 },
	[V8_CODE_FLAGS] = { "class_Code__flags", 48 },
	[V8_CODE_DEOPT_DATA] = { "class_Code__deoptimization_data", 16, 8 },
	[V8_CODE_POSITIONS] = { "class_Code__source_position_table", 24, 16 },
	[V8_KIND_MASK] = { "CodeKindFieldMask" },
	[V8_KIND_BASELINE] = { "CodeKindBaseline" },
	[V8_DEOPT_LITERALS] = { "DeoptimizationDataLiteralArrayIndex" },
	[V8_DEOPT_SHARED] = { "DeoptimizationDataSharedFunctionInfoIndex "
			      "DeoptimizationDataSharedFunctionInfoWrapperIndex "
			      "DeoptimizationDataWrappedSharedFunctionInfoIndex" },
	[V8_DEOPT_INLINED] = { "DeoptimizationDataInliningPositionsIndex" },
};

struct symbol_search {
	struct v8_build *build;
	uint32_t major, minor;
	uint64_t metadata;
};

struct subject_module *v8_find_module(const struct subject *s)
{
	struct subject_module *library = subject_module_named(s, "libnode.so");
	struct subject_module *module = library ? library : subject_program(s);

	return module && module_symbol_address(module, "v8dbg_SmiTag") != 0 ? module : NULL;
}

static void note_constant(struct v8_build *b, struct span name, uint32_t value)
{
	for (size_t n = 0; n < V8_ITEM_COUNT; n++)
		for (struct span names = span_of(items[n].names); names.len > 0;) {
			const struct span wanted = span_cut(&names, ' ');
			if (span_equal(span_slice(name, 0, wanted.len), wanted) &&
			    (name.len == wanted.len ||
			     span_starts(span_from(name, wanted.len), "__")))
				b->at[n] = value;
		}
}

/* The values come from the file. One that is 0 takes no room there. */
static uint32_t value_of(const struct v8_build *b, const GElf_Sym *symbol)
{
	return (uint32_t)span_le(elf_bytes_at(module_binary(b->module), symbol->st_value, 0), 0,
				 sizeof(uint32_t));
}

static bool note_symbol(void *context, const char *symbol_name, const GElf_Sym *symbol)
{
	enum { OPERAND_WIDTHS = 3 };
	struct symbol_search *search = context;
	struct v8_build *b = search->build;

	if (GELF_ST_TYPE(symbol->st_info) != STT_OBJECT)
		return true;
	struct span name = span_of(symbol_name);
	if (span_skip(&name, "v8dbg_"))
		note_constant(b, name, value_of(b, symbol));
	else if (span_is(name, "_ZN2v88internal7Version6major_E"))
		search->major = value_of(b, symbol);
	else if (span_is(name, "_ZN2v88internal7Version6minor_E"))
		search->minor = value_of(b, symbol);
	else if (span_is(name, "_ZN4node11per_process8metadataE"))
		search->metadata = module_bias(b->module) + symbol->st_value;
	else if (span_is(name, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE")) {
		b->bytecode_sizes = module_bias(b->module) + symbol->st_value;
		b->bytecode_count = symbol->st_size / OPERAND_WIDTHS;
	}
	return true;
}

/* node's metadata begins with its version, in a std::string. */
static void read_node_version(struct subject *s, uint64_t metadata,
			      struct runtime_identity *identity)
{
	struct memory m = { s };
	SCOPED(buf) text = { 0 };

	if (memory_add_string(&m, memory_u64(&m, metadata), sizeof identity->version, &text) &&
	    span_only(buf_span(&text), "0123456789."))
		span_copy(buf_span(&text), identity->version, sizeof identity->version);
}

static bool is_known(unsigned version)
{
	ARRAY_EACH(known, known_versions)
		if (version == *known)
			return true;
	return false;
}

static bool fill_in(struct v8_build *b)
{
	enum { SMI_SHIFT_OF_WIDE_POINTERS = 31 };

	for (size_t n = 0; n < V8_ITEM_COUNT; n++) {
		const uint8_t usual = b->version < 1204 ? items[n].in_20 : items[n].later;
		if (b->at[n] == MISSING && usual == 0) {
			subject_gap(b->subject,
				    "the stacks are native only: this V8 does not describe %s",
				    items[n].names);
			return false;
		}
		b->at[n] = b->at[n] == MISSING ? usual : b->at[n];
	}
	if (b->at[V8_SMI_SHIFT] != SMI_SHIFT_OF_WIDE_POINTERS)
		subject_gap(b->subject,
			    "the stacks are native only: this V8 compresses its pointers");
	return b->at[V8_SMI_SHIFT] == SMI_SHIFT_OF_WIDE_POINTERS;
}

bool v8_build_read(struct subject *s, struct subject_module *module,
		   struct runtime_identity *identity, struct v8_build *out)
{
	struct v8_build b = { s, module };
	struct symbol_search search = { &b };

	if (!runtime_check_machine(s, "V8", X86_64_ONLY))
		return false;
	ARRAY_EACH(at, b.at)
		*at = MISSING;
	elf_visit_symbols(module_binary(module), note_symbol, &search);
	read_node_version(s, search.metadata, identity);
	b.version = search.major * 100 + search.minor;
	if (!is_known(b.version)) {
		subject_gap(s,
			    "the stacks are native only: we read node 20, 22 and 24 to 26, and "
			    "this one has V8 %u.%u",
			    search.major, search.minor);
		return false;
	}
	if (!fill_in(&b))
		return false;
	*out = b;
	return true;
}
