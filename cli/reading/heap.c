#include "analyst/read_heap.h"
#include "cli/commands.h"
#include "cli/reading/common.h"
#include "cli/terminal.h"
#include "collector/audit.h"

enum { ROWS_SHOWN = 10 };

static const struct title {
	const char *label, *what;
} titles[HEAP_KIND_COUNT] = {
	[HEAP_PYTHON] = { "CPython", "objects" },
	[HEAP_JAVA] = { "HotSpot", "objects, with garbage that is not yet collected" },
	[HEAP_GO] = { "Go", "objects, with garbage that is not yet swept" },
	[HEAP_CXX] = { "C++", "of malloc's blocks, known by their vtables" },
	[HEAP_MALLOC] = { "malloc", "live blocks" },
	[HEAP_MAPPINGS] = { "Mappings", "kinds of mapping, by what is resident" },
};

static const char *sign_of(int64_t value, bool is_growth)
{
	return value < 0 ? "-" : is_growth ? "+" : "";
}

static struct phrase bytes_phrase(int64_t bytes, bool is_growth)
{
	return phrase_format("%s%s", sign_of(bytes, is_growth),
			     size_phrase((uint64_t)labs(bytes)).text);
}

static struct phrase number_phrase(int64_t count, bool is_growth)
{
	return phrase_format("%s%ld", sign_of(count, is_growth), labs(count));
}

static void say_table(const struct heap_table *t, const struct title *title, bool is_growth)
{
	say_row(title->label, "%s in %s %s%s", bytes_phrase(t->bytes, is_growth).text,
		number_phrase(t->count, is_growth).text, title->what,
		t->free_bytes != 0
			? phrase_format("; %s free", bytes_phrase(t->free_bytes, is_growth).text)
				  .text
			: "");
	for (size_t n = 0; n < MIN(t->rows.len, ROWS_SHOWN); n++)
		say_row("", "%11s %10s  %s", bytes_phrase(t->rows.items[n].bytes, is_growth).text,
			number_phrase(t->rows.items[n].count, is_growth).text,
			t->rows.items[n].name);
	if (t->rows.len > ROWS_SHOWN)
		say_row("", "and %zu more in 'heap --json'", t->rows.len - ROWS_SHOWN);
}

static bool read_one(struct reading *r, const struct invocation *in, struct heap *out,
		     struct err *e)
{
	if (!heap_read(r, &in->values[OPT_DEBUG_DIR], out, e))
		return false;
	audit_record("heap", reading_id(r), r->path.text, "counted");
	return true;
}

static bool read_growth(struct reading *first, struct invocation *in, struct heap *heap,
			struct err *e)
{
	SCOPED(heap) earlier = TAKE(*heap);
	SCOPED(reading) second = { 0 };

	second.keys = TAKE(first->keys); /* keys from a pipe cannot be loaded twice */
	if (!reading_find(&second, in, operand(in, 1), e) || !reading_assess(&second, in, e) ||
	    !read_one(&second, in, heap, e))
		return false;
	heap_subtract(heap, &earlier);
	return arena_check(&heap->arena, e);
}

bool cmd_heap(struct invocation *in, struct err *e)
{
	const bool is_growth = in->operands.len > 1;
	SCOPED(reading) r = { 0 };
	SCOPED(heap) heap = { 0 };

	if (!reading_begin(&r, in, operand(in, 0), e) || !read_one(&r, in, &heap, e) ||
	    (is_growth && !read_growth(&r, in, &heap, e)))
		return false;
	if (has_option(in, OPT_JSON)) {
		json_auto_t *json = heap_json(&heap);
		if (json)
			say_json(json);
		return json || err_memory(e);
	}
	VEC_EACH(gap, &heap.gaps)
		say_row(gap == heap.gaps.items ? "Gaps" : "", "%s", *gap);
	for (enum heap_kind kind = 0; kind < HEAP_KIND_COUNT; kind++)
		if (heap.tables[kind].rows.is_known)
			say_table(&heap.tables[kind], &titles[kind], is_growth);
	return true;
}
