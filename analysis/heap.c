#include "analysis/heap.h"

#include "base/data/index.h"

/* No sum of such figures overflows. */
#define FIGURE_MAX (UINT64_C(1) << 42)
enum { ROWS_MAX = 1 << 18 };

void heap_release(struct heap *h)
{
	arena_release(&h->arena);
}

const char *heap_kind_name(enum heap_kind kind)
{
	static const char *const names[HEAP_KIND_COUNT] = {
		[HEAP_PYTHON] = "python", [HEAP_JAVA] = "java",	    [HEAP_GO] = "go",
		[HEAP_CXX] = "c++",	  [HEAP_MALLOC] = "malloc", [HEAP_MAPPINGS] = "mappings"
	};

	return names[kind];
}

static int64_t figure_of(uint64_t value)
{
	return (int64_t)MIN(value, FIGURE_MAX);
}

/* Types of one name, as from two class loaders, share a row. */
static void add_row(struct heap *h, struct heap_table *t, struct index *names, struct span name,
		    int64_t count, int64_t bytes)
{
	size_t place = 0;

	if (!index_add(names, name, &place) ||
	    (place == t->rows.len &&
	     !LIST_PUSH(&h->arena, &t->rows,
			(struct heap_row){ text_or(arena_string(&h->arena, name), "?") })) ||
	    place >= t->rows.len) {
		h->arena.failed = true;
		return;
	}
	t->rows.items[place].count += count;
	t->rows.items[place].bytes += bytes;
	t->count += count;
	t->bytes += bytes;
}

static int largest_first(const void *a, const void *b)
{
	const struct heap_row *x = a, *y = b;

	return x->bytes != y->bytes ? (x->bytes < y->bytes) - (x->bytes > y->bytes)
				    : strcmp(x->name, y->name);
}

static bool parse_table(struct heap *h, struct cursor *c)
{
	const uint64_t kind = cursor_le(c, 1);
	SCOPED(index) names = { 0 };
	size_t rows = 0;

	if (kind >= HEAP_MAPPINGS || h->tables[kind].rows.is_known)
		return false;
	struct heap_table *t = &h->tables[kind];
	t->free_bytes = figure_of(cursor_le(c, 8));
	for (struct span name = message_take_text(c); name.len > 0 && rows++ < ROWS_MAX;
	     name = message_take_text(c)) {
		const int64_t count = figure_of(cursor_le(c, 8));
		add_row(h, t, &names, name, count, figure_of(cursor_le(c, 8)));
	}
	VEC_SORT(&t->rows, largest_first);
	return !c->overrun && rows <= ROWS_MAX;
}

bool heap_parse(struct heap *h, struct span answer)
{
	struct cursor c = cursor_at(answer, 0);

	for (struct span gaps = message_take_text(&c); gaps.len > 0;)
		LIST_PUSH(&h->arena, &h->gaps,
			  text_or(arena_text(&h->arena, span_cut(&gaps, '\n')), "?"));
	while (c.rest.len > 0)
		if (!parse_table(h, &c))
			return false;
	return !c.overrun;
}

void heap_add_mappings(struct heap *h, const struct memory_use *memory)
{
	struct heap_table *t = &h->tables[HEAP_MAPPINGS];
	SCOPED(index) names = { 0 };

	VEC_EACH(sum, &memory->by_name)
		add_row(h, t, &names, span_of(sum->name), 1, figure_of(sum->resident_bytes));
	VEC_SORT(&t->rows, largest_first);
}

static void subtract_table(struct heap *h, struct heap_table *later,
			   const struct heap_table *earlier)
{
	struct heap_table growth = { .free_bytes = later->free_bytes - earlier->free_bytes };
	SCOPED(index) names = { 0 };
	size_t kept = 0;

	VEC_EACH(row, &later->rows)
		add_row(h, &growth, &names, span_of(row->name), row->count, row->bytes);
	VEC_EACH(row, &earlier->rows)
		add_row(h, &growth, &names, span_of(row->name), -row->count, -row->bytes);
	VEC_EACH(row, &growth.rows)
		if (row->bytes != 0 || row->count != 0)
			growth.rows.items[kept++] = *row;
	growth.rows.len = kept;
	VEC_SORT(&growth.rows, largest_first);
	*later = growth;
}

void heap_subtract(struct heap *later, const struct heap *earlier)
{
	for (enum heap_kind kind = 0; kind < HEAP_KIND_COUNT; kind++)
		subtract_table(later, &later->tables[kind], &earlier->tables[kind]);
	VEC_EACH(gap, &earlier->gaps)
		if (!texts_have(&later->gaps, *gap))
			LIST_PUSH(&later->arena, &later->gaps,
				  text_or(arena_printf(&later->arena, "in the earlier bundle, %s",
						       *gap),
					  "?"));
}

static json_t *table_json(const struct heap_table *t)
{
	json_t *rows = json_array();

	VEC_EACH(row, &t->rows)
		json_array_append_new(rows, json_pack("{s:o,s:I,s:I}", "name",
						      json_bytes(span_of(row->name)), "count",
						      (json_int_t)row->count, "bytes",
						      (json_int_t)row->bytes));
	return json_pack("{s:I,s:I,s:I,s:o}", "count", (json_int_t)t->count, "bytes",
			 (json_int_t)t->bytes, "free_bytes", (json_int_t)t->free_bytes, "rows",
			 rows);
}

json_t *heap_json(const struct heap *h)
{
	json_t *out = json_object(), *gaps = json_array();

	for (enum heap_kind kind = 0; kind < HEAP_KIND_COUNT; kind++)
		if (h->tables[kind].rows.is_known)
			json_put(out, heap_kind_name(kind), table_json(&h->tables[kind]));
	VEC_EACH(gap, &h->gaps)
		json_array_append_new(gaps, json_bytes(span_of(*gap)));
	json_put(out, "gaps", gaps);
	return out;
}
