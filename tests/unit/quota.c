#include "collector/store/quota.h"

#include <sys/statvfs.h>

#include "tests/unit/unit.h"

#define MAX_USE (8 * MIB)

/* Takes the C library's place, so that no test depends on how full the real disk is. */
int empty_disk_fstatvfs(int fd, struct statvfs *out) __asm__("fstatvfs");

int empty_disk_fstatvfs(int fd, struct statvfs *out)
{
	(void)fd;
	*out = (struct statvfs){ .f_frsize = MIB, .f_blocks = TIB / MIB, .f_bavail = TIB / MIB };
	return 0;
}

/* An empty store whose max-use is MAX_USE, and a capture of the program "new" that writes to it. */
struct fixture {
	struct path folder;
	struct config config;
	struct store store;
	struct claim claim;
	struct quota quota;
};

static int set_up(void **state)
{
	const struct label about = { .id = "00000000000000000000000000000001" };
	struct fixture *f = calloc(1, sizeof *f);
	struct err e;

	*state = f;
	if (!f)
		return -1;
	f->folder = path_format("%s/inquest-quota-XXXXXX", text_or(getenv("TMPDIR"), "/tmp"));
	assert_non_null(mkdtemp(f->folder.text));
	assert_works(config_parse(&f->config, span_of("[store]\nmax-use = 8M\n"), "config", &e) &&
		     store_create(&f->store, f->folder.text, &f->config, &e) &&
		     claim_open(&f->claim, &f->store, &about, &e));
	f->quota = (struct quota){ .retention = { &f->store, &f->config }, &f->claim, "new" };
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	quota_release(&f->quota);
	claim_release(&f->claim);
	store_release(&f->store);
	config_release(&f->config);
	io_remove_tree(f->folder.text);
	free(f);
	return 0;
}

static struct path bundle_name(const char *program, uint64_t time_s)
{
	return store_name(time_s * SECOND, span_of(program), "abcdef01");
}

/* The file is one hole: the quota goes by names and sizes. */
static void add_bundle(const struct fixture *f, const char *program, uint64_t time_s, uint64_t size)
{
	SCOPED_FD int fd = 0;
	struct err e;

	assert_works(io_open(f->store.dir, bundle_name(program, time_s).text, O_WRONLY | O_CREAT,
			     &fd, &e));
	assert_int_equal(ftruncate(fd, (off_t)size), 0);
}

static bool has_bundle(const struct fixture *f, const char *program, uint64_t time_s)
{
	return faccessat(f->store.dir, bundle_name(program, time_s).text, F_OK, 0) == 0;
}

/* Starts a bundle afresh. The only failure that is expected is a lack of room. */
static bool is_granted(struct fixture *f, enum quota_purpose purpose, uint64_t size,
		       uint64_t expected_size)
{
	struct err e;

	quota_restart(&f->quota, purpose, 0);
	if (quota_grow(&f->quota, size, expected_size, &e))
		return true;
	assert_true(e.code == EFBIG || e.code == ENOSPC);
	return false;
}

static void a_bundle_grows_within_max_use_and_evicts_nothing(void **state)
{
	struct fixture *f = *state;
	struct err e;

	add_bundle(f, "old", 1, MIB);
	add_bundle(f, "old", 2, MIB);
	for (uint64_t size = 64 * KIB; size <= 5 * MIB; size += 64 * KIB)
		assert_works(quota_grow(&f->quota, size, size, &e));
	assert_true(has_bundle(f, "old", 1) && has_bundle(f, "old", 2));
}

static void a_bundle_never_grows_past_max_use(void **state)
{
	struct fixture *f = *state;
	struct err e = { 0 };

	quota_restart(&f->quota, FOR_TRIAGE, 0);
	for (uint64_t size = 64 * KIB; size <= MAX_USE; size += 64 * KIB)
		assert_works(quota_grow(&f->quota, size, size, &e));
	assert_false(quota_grow(&f->quota, MAX_USE + 1, MAX_USE + 1, &e));
	assert_int_equal(e.code, EFBIG);
}

static void growth_past_max_use_evicts_the_oldest_and_no_more(void **state)
{
	struct fixture *f = *state;

	for (uint64_t time_s = 1; time_s <= 3; time_s++)
		add_bundle(f, "old", time_s, 2 * MIB);
	assert_true(is_granted(f, FOR_BULK, 2 * MIB, 2 * MIB));
	assert_false(has_bundle(f, "old", 1));
	assert_true(has_bundle(f, "old", 2) && has_bundle(f, "old", 3));
}

static void memory_and_binaries_leave_room_in_max_use_for_triage(void **state)
{
	struct fixture *f = *state;
	const uint64_t size = MAX_USE - 64 * KIB;

	assert_false(is_granted(f, FOR_BULK, size, size));
	assert_true(is_granted(f, FOR_TRIAGE, size, size));
}

static void each_part_leaves_room_above_keep_free_for_what_follows(void **state)
{
	struct fixture *f = *state;
	const struct phrase all_but_a_mib = phrase_format("%lu", TIB - MIB);
	struct err e;

	assert_works(section_set(&f->config.main, SET_KEEP_FREE, all_but_a_mib.text, NULL, &e));
	assert_true(is_granted(f, FOR_BULK, 256 * KIB, 256 * KIB));
	assert_false(is_granted(f, FOR_BULK, 768 * KIB, 768 * KIB));
	assert_true(is_granted(f, FOR_TRIAGE, 768 * KIB, 768 * KIB));
	assert_false(is_granted(f, FOR_TRIAGE, MIB - KIB, MIB - KIB));
}

static void the_claim_of_another_capture_counts_until_it_ends(void **state)
{
	struct fixture *f = *state;
	const struct label about = { .id = "00000000000000000000000000000002" };
	SCOPED(claim) other = { 0 };
	struct err e;

	assert_works(claim_open(&other, &f->store, &about, &e));
	claim_disk(&other, 6 * MIB, 0);
	assert_false(is_granted(f, FOR_BULK, 4 * MIB, 4 * MIB));
	fd_release(&other.fd); /* as after a SIGKILL: the record stays, without its lock */
	assert_true(is_granted(f, FOR_BULK, 4 * MIB, 4 * MIB));
}

static void nothing_is_evicted_for_a_bundle_that_could_never_fit(void **state)
{
	struct fixture *f = *state;

	add_bundle(f, "old", 1, 3 * MIB);
	add_bundle(f, "old", 2, 3 * MIB);
	assert_false(is_granted(f, FOR_BULK, 3 * MIB, 2 * MAX_USE));
	assert_true(has_bundle(f, "old", 1) && has_bundle(f, "old", 2));
}

static void a_label_is_granted_even_in_an_overfull_store(void **state)
{
	struct fixture *f = *state;

	add_bundle(f, "old", 1, 2 * MAX_USE);
	assert_true(is_granted(f, FOR_LABEL, 4 * KIB, 4 * KIB));
	assert_true(has_bundle(f, "old", 1));
}

#define STORE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int test_quota(void)
{
	const struct CMUnitTest quota[] = {
		STORE_TEST(a_bundle_grows_within_max_use_and_evicts_nothing),
		STORE_TEST(a_bundle_never_grows_past_max_use),
		STORE_TEST(growth_past_max_use_evicts_the_oldest_and_no_more),
		STORE_TEST(memory_and_binaries_leave_room_in_max_use_for_triage),
		STORE_TEST(each_part_leaves_room_above_keep_free_for_what_follows),
		STORE_TEST(the_claim_of_another_capture_counts_until_it_ends),
		STORE_TEST(nothing_is_evicted_for_a_bundle_that_could_never_fit),
		STORE_TEST(a_label_is_granted_even_in_an_overfull_store),
	};

	return cmocka_run_group_tests(quota, NULL, NULL);
}
