#include <sodium.h>
#include <sys/mman.h>

#include "analyst/keyring.h"
#include "base/data/units.h"
#include "base/sys/io.h"
#include "bundle/elf/core.h"
#include "bundle/elf/notes.h"
#include "bundle/part/extract.h"
#include "bundle/writer.h"
#include "tests/unit/unit.h"

/* Makes a sparse file and its stored bytes, with sizes near the edges of chunks and frames. */
static void make_file(uint64_t *seed, struct buf *whole, struct buf *stored,
		      struct extents *extents)
{
	static const size_t edges[] = { 0, TAR_BLOCK, AGE_CHUNK_SIZE, MIB - 1536, MIB, 2 * MIB };
	uint8_t key[randombytes_SEEDBYTES] = { (uint8_t)random_below(seed, 256) };
	struct err e;

	for (uint64_t n = 1 + random_below(seed, 3); n > 0; n--) {
		const size_t len = subtract_capped(
			edges[random_below(seed, ARRAY_LEN(edges))] + random_below(seed, 3), 1);
		buf_add_zeros(whole, random_below(seed, 2) * random_below(seed, 100000));
		if (len == 0)
			continue;
		assert_works(extents_add(extents, whole->len, len, &e));
		uint8_t *bytes = buf_extend(whole, len);
		randombytes_buf_deterministic(bytes, len, key);
		buf_add(stored, SPAN(bytes, len));
	}
}

static void round_trip(uint64_t seed, struct keyring *keys, const struct recipients *readers,
		       const struct signer *signer)
{
	SCOPED_FD int fd = memfd_create("bundle", 0);
	SCOPED_FD int extracted = memfd_create("file", 0);
	SCOPED(bundle_writer) w = { 0 };
	SCOPED(buf) whole = { 0 };
	SCOPED(buf) stored = { 0 };
	SCOPED(buf) back = { 0 };
	SCOPED(extents) extents = { 0 };
	SCOPED(bundle) b = { 0 };
	SCOPED(part) part = { 0 };
	SCOPED(part_file) file = { 0 };
	const struct label label = { .id = "0123456789abcdef0123456789abcdef",
				     .kind = KIND_SNAPSHOT,
				     .time = "2026-01-01T00:00:00Z" };
	const struct path name = path_format("%0*d/\xff\n", (int)random_below(&seed, 250) + 1, 0);
	struct err e;

	make_file(&seed, &whole, &stored, &extents);
	struct span bytes = buf_span(&stored);
	bundle_writer_begin(&w, (struct sink){ .fd = fd }, 0);
	assert_works(bundle_begin_part(&w, PART_MEMORY, readers, &e) &&
		     part_add(&w.part,
			      (struct tar_header){ .name = name.text,
						   .type = TAR_FILE,
						   .size = whole.len,
						   .extents = &extents },
			      source_of_span(&bytes), &e) &&
		     bundle_end_part(&w, &e) && bundle_finish(&w, label, signer, &e));
	assert_works(bundle_open(&b, &fd, &e) && bundle_verify_part(&b, PART_MEMORY, &e) &&
		     keyring_open_part(keys, &b, PART_MEMORY, &part, &e) &&
		     part_read(&part, name.text, SIZE_MAX, &back, &e));
	assert_true(span_equal(buf_span(&back), buf_span(&whole)));
	buf_truncate(&back, 0);
	assert_works(part_file_open(&part, name.text, &file, &e) &&
		     part_file_extract(&file, extracted, &e) &&
		     io_read_rest(extracted, GIB, UNLIMITED, &back, &e));
	assert_true(span_equal(buf_span(&back), buf_span(&whole)));
}

static void any_sparse_file_comes_back_from_a_bundle_as_it_went_in(void **state)
{
	(void)state;
	SCOPED(keyring) keys = { 0 };
	SCOPED(recipients) readers = { 0 };
	SCOPED(signer) signer = { 0 };
	struct err e;

	assert_works(identities_generate(&keys.open, &e) &&
		     recipients_add(&readers, &keys.open.items[0].public, &e) &&
		     signer_generate(&signer, &e));
	for (uint64_t seed = 0; seed < 100; seed++)
		round_trip(seed, &keys, &readers, &signer);
}

static void a_part_that_is_written_again_has_a_fresh_key_and_nonce(void **state)
{
	(void)state;
	SCOPED_FD int fd = memfd_create("bundle", 0);
	SCOPED(identities) keys = { 0 };
	SCOPED(recipients) readers = { 0 };
	SCOPED(bundle_writer) w = { 0 };
	const struct payload_writer *payload = &w.part.frames.payload;
	uint8_t nonce[AGE_NONCE_SIZE];
	struct err e;

	bundle_writer_begin(&w, (struct sink){ .fd = fd }, 0);
	assert_works(identities_generate(&keys, &e) &&
		     recipients_add(&readers, &keys.items[0].public, &e) &&
		     bundle_begin_part(&w, PART_MEMORY, &readers, &e));
	const struct age_secrets first = *payload->key.secrets;
	memcpy(nonce, payload->nonce, sizeof nonce);
	assert_works(bundle_drop_part(&w, &e) && bundle_begin_part(&w, PART_MEMORY, &readers, &e));
	assert_memory_not_equal(first.file_key, payload->key.secrets->file_key,
				sizeof first.file_key);
	assert_memory_not_equal(nonce, payload->nonce, sizeof nonce);
}

static void a_core_of_any_number_of_segments_reads_back_from_its_head(void **state)
{
	(void)state;
	static const size_t counts[] = { 1, PN_XNUM - 2, PN_XNUM - 1, 70000 };
	struct err e;

	ARRAY_EACH(count, counts) {
		SCOPED(core_layout) made = { .arch = arch_native() };
		SCOPED(core_layout) read = { 0 };
		SCOPED(buf) head = { 0 };
		for (size_t i = *count; i > 0; i--) /* not in address order */
			assert_works(VEC_PUSH(&made.loads, &e,
					      (struct segment){ .address = i * MIB,
								.size = PAGE_BYTES,
								.stored = i % 2 * PAGE_BYTES }));
		assert_works(core_make_layout(&made, span_of("four"), &head, &e));
		struct span bytes = buf_span(&head);
		assert_works(core_read_layout(reader_of_span(&bytes), &read, &e));
		assert_int_equal(read.loads.len, *count);
		assert_int_equal(read.size, made.size);
		assert_int_equal(read.loads.items[0].offset, made.loads.items[*count - 1].offset);
		assert_true(span_equal(buf_span(&read.trailer), buf_span(&made.trailer)));
	}
}

int test_parts(void)
{
	const struct CMUnitTest parts[] = {
		cmocka_unit_test(any_sparse_file_comes_back_from_a_bundle_as_it_went_in),
		cmocka_unit_test(a_part_that_is_written_again_has_a_fresh_key_and_nonce),
		cmocka_unit_test(a_core_of_any_number_of_segments_reads_back_from_its_head),
	};

	return cmocka_run_group_tests(parts, NULL, NULL);
}
