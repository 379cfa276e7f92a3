#include "analysis/sandboxed/v8/functions.h"

enum { WORD = sizeof(uint64_t) };
#define COUNTED_MAX (64 * MIB)

void v8_functions_release(struct v8_functions *all)
{
	VEC_EACH(script, &all->scripts)
		VEC_RELEASE(&script->line_starts);
	VEC_RELEASE(&all->scripts);
	VEC_RELEASE(&all->places);
	index_release(&all->by_source);
	index_release(&all->by_position);
}

uint64_t v8_shared_of(const struct v8_build *b, uint64_t function)
{
	/* The types of class constructors and the like follow that of a plain function. */
	enum { FUNCTION_TYPES = 17 };
	const uint64_t shared = v8_type_of(b, function) - b->at[V8_TYPE_FUNCTION] < FUNCTION_TYPES
					? v8_field(b, function, V8_FUNCTION_SHARED)
					: 0;

	return v8_is(b, shared, V8_TYPE_SHARED) ? shared : 0;
}

bool v8_has_script(const struct v8_build *b, uint64_t shared)
{
	return v8_is(b, v8_field(b, shared, V8_SHARED_SCRIPT), V8_TYPE_SCRIPT);
}

static bool note_character(struct v8_script *script, uint64_t character)
{
	enum { LINE_SEPARATOR = 0x2028, PARAGRAPH_SEPARATOR = 0x2029 };
	const bool ends_line = character == '\n' || character == '\r' ||
			       character == LINE_SEPARATOR || character == PARAGRAPH_SEPARATOR;

	script->counted++;
	script->line_starts.len -= character == '\n' && script->follows_return;
	script->follows_return = character == '\r';
	return !ends_line || VEC_PUSH(&script->line_starts, ERR_IGNORED, script->counted);
}

static bool count_lines(struct v8_functions *all, struct v8_script *script, uint64_t source,
			uint64_t end)
{
	struct memory m = { all->build->subject };
	uint8_t bytes[PAGE_BYTES];
	struct v8_run run;

	while (script->counted < end) {
		if (all->counted > COUNTED_MAX) {
			subject_gap(m.subject, "some frames lack their lines: there is more "
					       "JavaScript before them than we read");
			return false;
		}
		if (!v8_string_run(all->build, source, script->counted, &run))
			return false;
		const size_t count =
			MIN(MIN(run.count, end - script->counted), sizeof bytes / run.width);
		if (!memory_read(&m, run.address, bytes, count * run.width))
			return false;
		/* A string of many small parts costs more than its length. */
		all->counted += MAX(count, KIB);
		for (size_t n = 0; n < count; n++)
			if (!note_character(script, span_le(SPAN_OF_ARRAY(bytes), n * run.width,
							    run.width))) {
				all->counted = UINT64_MAX;
				return false;
			}
	}
	return true;
}

static uint32_t line_of(struct v8_functions *all, uint64_t script, int32_t position)
{
	const struct v8_build *b = all->build;
	const uint64_t source = v8_field(b, script, V8_SCRIPT_SOURCE);
	/* The number of the first line, less one, follows the script's name. */
	const int64_t first = v8_integer(v8_field(b, script + WORD, V8_SCRIPT_NAME));
	struct v8_script *lines = INDEX_ENTRY(&all->by_source, &all->scripts, INDEX_KEY(source));

	if (position < 0 || !lines || !count_lines(all, lines, source, (uint64_t)position))
		return 0;
	const uint64_t *start = vec_floor(lines->line_starts.items, lines->line_starts.len,
					  sizeof *start, 0, (uint64_t)position);
	return (uint32_t)MAX(first + (start ? start - lines->line_starts.items + 2 : 1), 0);
}

static uint64_t scope_slot(const struct v8_build *b, uint64_t scope, uint64_t index)
{
	return memory_u64(&(struct memory){ b->subject }, v8_address(scope, WORD + index * WORD));
}

/*
 * After the names and the kinds of its variables, a function's scope has its name, a number, and
 * the name that the parser has inferred from an assignment.
 */
static uint64_t name_in_scope(const struct v8_build *b, uint64_t scope)
{
	enum { NAMES_IN_TABLE_FROM = 75 };
	const uint64_t count =
		(uint32_t)v8_integer(scope_slot(b, scope, b->at[V8_SCOPE_LOCAL_COUNT]));
	const uint64_t at =
		b->at[V8_SCOPE_LOCALS] + count + (count < NAMES_IN_TABLE_FROM ? count : 1);
	const uint64_t name = scope_slot(b, scope, at);

	if (!v8_is_integer(scope_slot(b, scope, at + 1)) || (name != 0 && !v8_is_string(b, name)))
		return 0;
	return v8_string_len(b, name) > 0 ? name : scope_slot(b, scope, at + 2);
}

static uint32_t read_place(struct v8_functions *all, uint64_t shared, int32_t position)
{
	const struct v8_build *b = all->build;
	const uint64_t name = v8_field(b, shared, V8_SHARED_NAME_OR_SCOPE);
	const uint64_t script =
		v8_has_script(b, shared) ? v8_field(b, shared, V8_SHARED_SCRIPT) : 0;
	SCOPED(buf) function = { 0 };
	SCOPED(buf) file = { 0 };

	if (!v8_is(b, shared, V8_TYPE_SHARED) ||
	    !v8_add_string(b, v8_is(b, name, V8_TYPE_SCOPE) ? name_in_scope(b, name) : name,
			   &function) ||
	    !v8_add_string(b, v8_field(b, script, V8_SCRIPT_NAME), &file))
		return NO_PLACE;
	/* Such a name is the whole of its source. */
	if (span_starts(buf_span(&file), "data:"))
		buf_truncate(&file, strlen("data:"));
	return places_add(
		&b->subject->places,
		(struct place){ LANGUAGE_JAVASCRIPT,
				function.len > 0 ? buf_span(&function) : span_of("<anonymous>"),
				buf_span(&file), script ? line_of(all, script, position) : 0,
				script == 0 || span_starts(buf_span(&file), "node:") });
}

uint32_t v8_place_of(struct v8_functions *all, uint64_t shared, int32_t position)
{
	const uint64_t key[] = { shared, (uint32_t)position };
	uint32_t *place = INDEX_ENTRY(&all->by_position, &all->places, INDEX_KEY(key));

	if (place && *place == NO_PLACE)
		*place = read_place(all, shared, position);
	return place ? *place : NO_PLACE;
}
