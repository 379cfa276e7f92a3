/* Keeping a process's pages, and laying them out as a core. */
#include "capture/memory/plan.h"
#include "tests/unit/unit.h"

/* Each word of this memory holds its own address. */
static bool read_addresses(void *context, uint64_t address, uint8_t *into, size_t len,
			   struct err *e)
{
	(void)context;
	(void)e;
	for (size_t at = 0; at < len; at += 8)
		store_le(into + at, address + at, 8);
	return true;
}

static uint64_t word_at(struct reader r, uint64_t offset)
{
	uint64_t word = 0;

	assert_true(reader_le(r, offset, 8, &word));
	return word;
}

static void more_runs_than_a_tar_can_list_cost_only_the_fewest_zeros(void **state)
{
	(void)state;
	const uint64_t count = TAR_EXTENTS_MAX + 1000, base = 1 * TIB;
	SCOPED(core_layout) layout = { 0 };
	SCOPED(plan) plan = { .layout = &layout, .pages = { read_addresses } };
	struct err e;

	/* The holes are of three pages and of one, in turn. */
	for (uint64_t n = 0; n < count; n++) {
		const uint64_t offset = (3 * n + n % 2) * PAGE_BYTES;
		assert_works(VEC_PUSH(&layout.loads, &e,
				      (struct segment){ .offset = offset,
							.address = base + offset,
							.stored = PAGE_BYTES }));
	}
	assert_works(plan_make(&plan, UNLIMITED, UNLIMITED, &e) && plan_list_extents(&plan, &e));
	assert_int_equal(plan.page_bytes, count * PAGE_BYTES);
	assert_in_range(plan.extents.len, TAR_EXTENTS_MAX - 2, TAR_EXTENTS_MAX);
	assert_int_equal(extents_total(&plan.extents), (2 * count - plan.extents.len) * PAGE_BYTES);

	VEC_EACH(x, &plan.extents)
		for (uint64_t at = 0; at < x->len; at += PAGE_BYTES) {
			const uint64_t word = at == PAGE_BYTES ? 0 : base + x->offset + at;
			assert_int_equal(word_at(plan_extent_reader(&plan), x->stored_at + at),
					 word);
		}
	assert_int_equal(word_at(plan_file_reader(&plan), 4 * PAGE_BYTES), base + 4 * PAGE_BYTES);
	assert_int_equal(word_at(plan_file_reader(&plan), 2 * PAGE_BYTES), 0);
}

enum { MODEL_PAGES = 5 * BLOCK_PAGES };

static void check_copy(struct page_copy *copy, uint64_t base, const uint64_t *model)
{
	const uint64_t limit = base + MODEL_PAGES * PAGE_BYTES;
	bool is_listed[MODEL_PAGES] = { false };

	for (uint64_t start = base, end = limit; page_copy_find_run(copy, &start, &end);
	     start = end, end = limit)
		for (uint64_t at = start; at < end; at += PAGE_BYTES)
			is_listed[(at - base) / PAGE_BYTES] = true;
	for (size_t n = 0; n < MODEL_PAGES; n++) {
		assert_int_equal(is_listed[n], model[n] != 0);
		assert_int_equal(word_at(page_copy_reader(copy), base + n * PAGE_BYTES), model[n]);
	}
}

static void a_page_copy_has_what_was_last_placed_and_reuses_what_was_dropped(void **state)
{
	(void)state;
	const uint64_t base = 7 * GIB + 5 * PAGE_BYTES;
	SCOPED_FREE uint8_t *room = malloc(MODEL_PAGES * PAGE_BYTES);
	SCOPED(page_copy) copy = { room, MODEL_PAGES * PAGE_BYTES };
	uint64_t model[MODEL_PAGES] = { 0 }, seed = 17;
	uint8_t *into = NULL;
	struct err e;

	for (uint64_t step = 1; step <= 300; step++) {
		const uint64_t first = random_below(&seed, MODEL_PAGES);
		const uint64_t len = 1 + random_below(&seed, step % 8 ? 40 : 700);
		const uint64_t end = MIN(first + len, MODEL_PAGES);
		const bool drops = random_below(&seed, 3) == 0;
		if (drops)
			page_copy_drop(&copy, base + first * PAGE_BYTES, base + end * PAGE_BYTES);
		for (uint64_t n = first; n < end; n++) {
			model[n] = drops ? 0 : step;
			if (!drops) {
				assert_works(
					page_copy_place(&copy, base + n * PAGE_BYTES, &into, &e));
				store_le(into, step, 8);
			}
		}
		check_copy(&copy, base, model);
	}
	for (size_t n = 0; n < MODEL_PAGES; n++)
		assert_works(page_copy_place(&copy, base + n * PAGE_BYTES, &into, &e));
	assert_false(page_copy_place(&copy, 0, &into, &e));
	assert_int_equal(e.code, EFBIG);
}

int test_pages(void)
{
	const struct CMUnitTest pages[] = {
		cmocka_unit_test(more_runs_than_a_tar_can_list_cost_only_the_fewest_zeros),
		cmocka_unit_test(a_page_copy_has_what_was_last_placed_and_reuses_what_was_dropped),
	};

	return cmocka_run_group_tests(pages, NULL, NULL);
}
