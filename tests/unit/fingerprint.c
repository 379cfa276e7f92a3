#include "analysis/stack/fingerprint.h"

#include "bundle/evidence/evidence.h"
#include "tests/unit/unit.h"

#define LIBC "/lib/libc.so.6"
#define SHOP "/bin/shop"

static struct frame frame(const char *module, const char *function, uint64_t offset)
{
	return (struct frame){ address_of(0x7000 + offset), module, address_of(offset), function };
}

/* The fingerprint of `ev`, if its first thread had these frames. */
#define WITH_STACK(ev, ...)                             \
	with_stack(ev, (struct frame[]){ __VA_ARGS__ }, \
		   sizeof((struct frame[]){ __VA_ARGS__ }) / sizeof(struct frame))

static struct fingerprint with_stack(struct evidence ev, struct frame *frames, size_t count)
{
	struct thread thread = { .frames = { frames, count } };

	ev.threads = (struct threads){ &thread, 1 };
	return fingerprint_of(&ev);
}

static const struct evidence segv = { .signal.fatal.name = "SIGSEGV", .process.exe = SHOP };

enum likeness { OTHER_BUG, SAME_BUG, SAME_SITE };

static enum likeness likeness(struct fingerprint a, struct fingerprint b)
{
	if (strcmp(a.text, b.text) != 0)
		return OTHER_BUG;
	return strcmp(a.site, b.site) == 0 ? SAME_SITE : SAME_BUG;
}

static void another_signal_function_or_module_is_another_bug(void **state)
{
	const struct frame pay = frame(SHOP, "pay", 1);
	const struct fingerprint base = WITH_STACK(segv, pay);
	struct evidence bus = segv;

	(void)state;
	bus.signal.fatal.name = "SIGBUS";
	assert_int_equal(likeness(base, WITH_STACK(bus, pay)), OTHER_BUG);
	assert_int_equal(likeness(base, WITH_STACK(segv, frame(SHOP, "ship", 1))), OTHER_BUG);
	assert_int_equal(likeness(base, WITH_STACK(segv, frame("/bin/till", "pay", 1))), OTHER_BUG);
	assert_int_equal(likeness(base, WITH_STACK(segv, pay, frame(SHOP, "main", 2))), OTHER_BUG);
	assert_int_equal(likeness(WITH_STACK(segv, frame(SHOP, NULL, 1)),
				  WITH_STACK(segv, frame(SHOP, NULL, 2))),
			 OTHER_BUG);
}

static void another_build_or_user_is_the_same_bug_at_another_site(void **state)
{
	const struct frame pay = frame("/lib/libpay-1.2.so", "pay", 1);
	const struct fingerprint base = WITH_STACK(segv, pay);
	struct module_info program = { .build_id = "ab", .main = true };
	struct evidence others[] = { segv, segv, segv };

	(void)state;
	assert_int_equal(likeness(base, WITH_STACK(segv, frame("/opt/libpay.so.3", "pay", 2))),
			 SAME_BUG);
	assert_int_equal(likeness(base, WITH_STACK(segv, frame(pay.module, "pay.cold", 2))),
			 SAME_BUG);
	assert_int_equal(likeness(base, WITH_STACK(segv, frame(pay.module, "pay.isra.0", 2))),
			 SAME_BUG);
	others[0].process.uid = number_of(1000);
	others[1].capture.rule = "payments";
	others[2].modules = (__typeof__(segv.modules)){ &program, 1 };
	ARRAY_EACH(other, others)
		assert_int_equal(likeness(base, WITH_STACK(*other, pay)), SAME_BUG);
}

static void load_addresses_the_runtime_and_distant_callers_change_nothing(void **state)
{
	const struct frame f = frame(SHOP, "pay", 1);
	struct frame moved = f;

	(void)state;
	moved.pc = address_of(0x9001);
	assert_int_equal(likeness(WITH_STACK(segv, f), WITH_STACK(segv, moved)), SAME_SITE);
	assert_int_equal(
		likeness(WITH_STACK(segv, f), WITH_STACK(segv, frame(LIBC, "strlen", 5), f)),
		SAME_SITE);
	assert_int_equal(
		likeness(WITH_STACK(segv, f, f, f, f, f), WITH_STACK(segv, f, f, f, f, f, f)),
		SAME_SITE);
	assert_int_equal(likeness(WITH_STACK(segv, f, f, f, f), WITH_STACK(segv, f, f, f, f, f)),
			 OTHER_BUG);
}

static void a_handler_that_raises_another_signal_changes_nothing(void **state)
{
	struct frame pay = frame(SHOP, "pay", 1);
	struct evidence handled = segv;

	(void)state;
	handled.signal =
		(struct signal_info){ .fatal.name = "SIGABRT", .original.name = "SIGSEGV" };
	pay.interrupted = true;
	assert_int_equal(
		likeness(WITH_STACK(segv, pay), WITH_STACK(handled, frame(LIBC, "abort", 5),
							   frame(SHOP, "on_fault", 9), pay)),
		SAME_SITE);
}

static void a_runaway_recursion_is_one_bug_wherever_the_stack_ran_out(void **state)
{
	const struct frame odd = frame(SHOP, "odd", 1), even = frame(SHOP, "even", 2);
	struct frame from_odd = odd, from_even = even;

	(void)state;
	from_odd.recursion = from_even.recursion =
		(struct recursion){ number_of(2), number_of(100) };
	const struct fingerprint base = WITH_STACK(segv, frame(SHOP, "log", 3), from_odd, even);
	assert_int_equal(likeness(base, WITH_STACK(segv, from_even, odd)), SAME_SITE);
	from_odd.recursion.times = number_of(99);
	assert_int_equal(likeness(base, WITH_STACK(segv, from_odd, even)), OTHER_BUG);
}

/* Stores hold counts under these values, which inquest has given since its first release. */
static void released_fingerprints_stay_the_same(void **state)
{
	const struct evidence aborted = { .signal.fatal.name = "SIGABRT" };
	const struct fingerprint of_fixture = WITH_STACK(segv, frame("/bin/tiny", "rest", 0x1007),
							 frame("/bin/tiny", "_start", 0x100e));
	const struct fingerprint not_utf8 = WITH_STACK(
		aborted, frame("/bin/od\377d", "fail_assertion", 0x5353),
		frame("/bin/od\377d", "take_steps", 0x64d1), frame("/bin/od\377d", "main", 0x65e0),
		frame(LIBC, NULL, 0x2724a), frame(LIBC, "__libc_start_main", 0x27305));

	(void)state;
	assert_string_equal(of_fixture.text, "1:270b495a2a04a9b4");
	assert_string_equal(not_utf8.text, "1:966c2b56e661779f");
}

int test_fingerprint(void)
{
	const struct CMUnitTest fingerprint[] = {
		cmocka_unit_test(another_signal_function_or_module_is_another_bug),
		cmocka_unit_test(another_build_or_user_is_the_same_bug_at_another_site),
		cmocka_unit_test(load_addresses_the_runtime_and_distant_callers_change_nothing),
		cmocka_unit_test(a_handler_that_raises_another_signal_changes_nothing),
		cmocka_unit_test(a_runaway_recursion_is_one_bug_wherever_the_stack_ran_out),
		cmocka_unit_test(released_fingerprints_stay_the_same),
	};

	return cmocka_run_group_tests(fingerprint, NULL, NULL);
}
