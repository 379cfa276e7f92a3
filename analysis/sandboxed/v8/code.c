#include "analysis/sandboxed/v8/code.h"

enum { WORD = sizeof(uint64_t) };

void v8_code_release(struct v8_code *code)
{
	index_release(&code->by_address);
	VEC_RELEASE(&code->sites);
	VEC_RELEASE(&code->calls);
}

int32_t v8_bytecode_position(const struct v8_build *b, uint64_t bytecode, int64_t offset)
{
	return offset >= 0 && offset < v8_integer(v8_field(b, bytecode, V8_ARRAY_LEN))
		       ? v8_position_at(b, v8_field(b, bytecode, V8_BYTECODE_POSITIONS), offset)
				 .offset
		       : V8_NO_POSITION;
}

/* Instructions follow a header, whose second word is a Code that points back to it. Or 0. */
static uint64_t find_code(const struct v8_build *b, uint64_t instruction)
{
	enum { ALIGNMENT = 16, CODE_SIZE_MAX = 512 * KIB };
	struct memory m = { b->subject };

	for (uint64_t at = round_down(instruction, ALIGNMENT);
	     instruction - at < CODE_SIZE_MAX && !m.failed && subject_has_code_at(b->subject, at);
	     at -= ALIGNMENT) {
		const uint64_t code = memory_u64(&m, at + WORD);
		if (code % WORD == 1 && code >> 48 == 0 && memory_u64(&m, at) % WORD == 1 &&
		    v8_is(b, at + 1, V8_TYPE_INSTRUCTIONS) && v8_is(b, code, V8_TYPE_CODE) &&
		    v8_field(b, code, V8_CODE_INSTRUCTIONS) == at + 1)
			return code;
	}
	return 0;
}

static bool add_call(struct v8_code *code, uint64_t shared, int32_t position)
{
	const uint32_t place = v8_place_of(code->functions, shared, position);

	return place != NO_PLACE && VEC_PUSH(&code->calls, ERR_IGNORED, place);
}

/* An inlined call has the position of its caller, and the index of its function among literals. */
static bool add_calls(struct v8_code *code, uint64_t deopt_data, uint64_t shared,
		      struct v8_position position)
{
	enum { DEPTH_MAX = 256, CALL_SIZE = 16 };
	const struct v8_build *b = code->functions->build;
	const uint64_t literals = v8_array_item(b, deopt_data, b->at[V8_DEOPT_LITERALS]);
	SCOPED(buf) inlined = { 0 };

	if (position.inlined_id >= 0 &&
	    !v8_add_bytes(b, v8_array_item(b, deopt_data, b->at[V8_DEOPT_INLINED]), &inlined))
		return false;
	for (size_t depth = 0; position.inlined_id >= 0; depth++) {
		const struct span call = span_slice(
			buf_span(&inlined), (uint64_t)position.inlined_id * CALL_SIZE, CALL_SIZE);
		const int32_t literal = (int32_t)span_le(call, WORD, sizeof literal);
		if (depth == DEPTH_MAX || call.len < CALL_SIZE ||
		    !add_call(code,
			      literal < 0 ? shared : v8_array_item(b, literals, (uint64_t)literal),
			      position.offset))
			return false;
		position = v8_position_unpack(span_le(call, 0, WORD));
	}
	return add_call(code, shared, position.offset);
}

static void describe_optimised(struct v8_code *code, uint64_t object, uint64_t offset,
			       struct v8_site *site)
{
	const struct v8_build *b = code->functions->build;
	const uint64_t deopt_data = v8_field(b, object, V8_CODE_DEOPT_DATA);
	const uint64_t shared = v8_array_item(b, deopt_data, b->at[V8_DEOPT_SHARED]);
	const struct v8_position position =
		v8_position_at(b, v8_field(b, object, V8_CODE_POSITIONS), (int64_t)offset);

	/* Later versions have it in a wrapper, as its only field. */
	site->shared = v8_is(b, shared, V8_TYPE_SHARED) ? shared
							: memory_u64(&(struct memory){ b->subject },
								     v8_address(shared, WORD));
	site->first_call = code->calls.len;
	if (position.offset != V8_NO_POSITION &&
	    add_calls(code, deopt_data, site->shared, position))
		site->call_count = code->calls.len - site->first_call;
}

/* Baseline code has its bytecode and a table of sizes, in the fields of optimised code's tables. */
static void describe_baseline(const struct v8_build *b, uint64_t object, uint64_t offset,
			      struct v8_site *site)
{
	site->bytecode = v8_field(b, object, V8_CODE_DEOPT_DATA);
	site->position =
		v8_bytecode_position(b, site->bytecode,
				     v8_baseline_bytecode(b, v8_field(b, object, V8_CODE_POSITIONS),
							  site->bytecode, offset));
}

/* V8's builtins are in its file, and have no unwind tables. It may map them a second time. */
static bool is_builtin(const struct v8_build *b, struct subject_module *module,
		       uint64_t instruction)
{
	SCOPED_FREE Dwarf_Frame *rules =
		module == b->module ? module_unwind_rules(module, instruction) : NULL;

	return !rules && strcmp(module->path, b->module->path) == 0;
}

static struct v8_site describe(struct v8_code *code, uint64_t instruction)
{
	const struct v8_build *b = code->functions->build;
	struct subject_module *module = subject_module_at(b->subject, instruction);

	if (module)
		return (struct v8_site){ is_builtin(b, module, instruction) };
	const uint64_t object = find_code(b, instruction);
	const uint64_t kind = v8_field(b, object, V8_CODE_FLAGS) & b->at[V8_KIND_MASK];
	struct v8_site site = { true, v8_field(b, object, V8_CODE_START) };
	if (object == 0 || kind < b->at[V8_KIND_BASELINE] || instruction < site.entry)
		return (struct v8_site){ true };
	if (kind == b->at[V8_KIND_BASELINE])
		describe_baseline(b, object, instruction - site.entry, &site);
	else
		describe_optimised(code, object, instruction - site.entry, &site);
	return site;
}

struct v8_site v8_site_at(struct v8_code *code, uint64_t instruction)
{
	size_t at = 0;

	if (!subject_has_code_at(code->functions->build->subject, instruction))
		return (struct v8_site){ false };
	if (index_find(&code->by_address, INDEX_KEY(instruction), &at))
		return code->sites.items[at];
	const struct v8_site site = describe(code, instruction);
	struct v8_site *kept = INDEX_ENTRY(&code->by_address, &code->sites, INDEX_KEY(instruction));
	if (kept)
		*kept = site;
	return site;
}
