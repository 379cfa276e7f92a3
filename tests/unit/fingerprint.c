#include "analysis/stack/fingerprint.h"

#include <signal.h>

#include "bundle/evidence/evidence.h"
#include "tests/unit/unit.h"

#define LIBC "/lib/libc.so.6"
#define SHOP "/bin/shop"

static struct frame frame(const char *module, const char *function, uint64_t offset)
{
	return (struct frame){ address_of(0x7000 + offset), module, address_of(offset), function };
}

struct prints {
	struct fingerprint bug, site;
};

/* The fingerprint of `ev`, if its first thread had these frames. */
#define WITH_STACK(ev, ...)                             \
	with_stack(ev, (struct frame[]){ __VA_ARGS__ }, \
		   sizeof((struct frame[]){ __VA_ARGS__ }) / sizeof(struct frame))

static struct prints with_stack(struct evidence ev, struct frame *frames, size_t count)
{
	struct thread thread = { .frames = { frames, count }, .stack_complete = flag_of(true) };

	ev.threads = (struct threads){ &thread, 1 };
	return (struct prints){ fingerprint_of(&ev, &thread.frames), crash_site_of(&ev) };
}

static const struct evidence segv = { .signal.fatal.name = "SIGSEGV", .process.exe = SHOP };

enum likeness { OTHER_BUG, SAME_BUG, SAME_SITE };

static enum likeness likeness(struct prints a, struct prints b)
{
	if (strcmp(a.bug.text, b.bug.text) != 0)
		return OTHER_BUG;
	return strcmp(a.site.text, b.site.text) == 0 ? SAME_SITE : SAME_BUG;
}

static void another_signal_function_or_module_is_another_bug(void **state)
{
	const struct frame pay = frame(SHOP, "pay", 1);
	const struct prints base = WITH_STACK(segv, pay);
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
	const struct prints base = WITH_STACK(segv, pay);
	struct module_info program = { .build_id = "ab", .main = true };
	struct evidence others[3];

	(void)state;
	ARRAY_EACH(other, others)
		*other = segv;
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
	const struct frame f = frame(SHOP, "pay", 1), g = frame(SHOP, "order", 2);
	struct frame moved = f;

	(void)state;
	moved.pc = address_of(0x9001);
	assert_int_equal(likeness(WITH_STACK(segv, f), WITH_STACK(segv, moved)), SAME_SITE);
	assert_int_equal(
		likeness(WITH_STACK(segv, f), WITH_STACK(segv, frame(LIBC, "strlen", 5), f)),
		SAME_SITE);
	assert_int_equal(
		likeness(WITH_STACK(segv, f, g), WITH_STACK(segv, f, g, frame(SHOP, "main", 3))),
		SAME_BUG);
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
	const struct prints base = WITH_STACK(segv, frame(SHOP, "log", 3), from_odd, even);
	assert_int_equal(likeness(base, WITH_STACK(segv, from_even, odd)), SAME_SITE);
	from_odd.recursion.times = number_of(99);
	assert_int_equal(likeness(base, WITH_STACK(segv, from_odd, even)), OTHER_BUG);
}

/* Stores hold counts under these values. A change of them needs a new prefix. */
static void fingerprints_stay_the_same(void **state)
{
	const struct evidence aborted = { .signal.fatal.name = "SIGABRT",
					  .signal.fatal.number = { true, SIGABRT } };
	const struct prints not_utf8 = WITH_STACK(
		aborted, frame("/bin/od\377d", "fail_assertion", 0x5353),
		frame("/bin/od\377d", "take_steps", 0x64d1), frame("/bin/od\377d", "main", 0x65e0),
		frame(LIBC, NULL, 0x2724a), frame(LIBC, "__libc_start_main", 0x27305));

	(void)state;
	assert_string_equal(not_utf8.bug.text, "2:966c2b56e661779f");
}

static void a_name_is_the_sources_whatever_the_compiler_adds(void **state)
{
	static const struct {
		const char *a, *b;
		enum likeness likeness;
	} pairs[] = {
		{ "main.handler1", "main.handler2", OTHER_BUG },
		{ "main.serve.func1", "main.serve.func2", OTHER_BUG },
		{ "main.init.0", "main.init.1", OTHER_BUG },
		{ "main.coldStart", "main.colder", OTHER_BUG },
		{ "Cart::operator<", "Cart::operator<<", OTHER_BUG },
		{ "pay", "pay.part.0.lto_priv.1.cold", SAME_SITE },
		{ "Queue<int>::pop", "Queue<Pair<long, char> >::pop", SAME_SITE },
	};

	(void)state;
	ARRAY_EACH(pair, pairs)
		assert_int_equal(likeness(WITH_STACK(segv, frame(SHOP, pair->a, 1)),
					  WITH_STACK(segv, frame(SHOP, pair->b, 1))),
				 pair->likeness);
}

static void a_crash_that_shows_none_of_the_programs_code_is_never_a_repeat(void **state)
{
	struct frame unnamed = frame(SHOP, NULL, 1);
	struct thread cut_short = { .frames = { &unnamed, 1 } };
	struct evidence ev = segv;

	(void)state;
	assert_string_equal(
		WITH_STACK(segv, frame(LIBC, "raise", 1), frame(LIBC, "abort", 2)).site.text, "");
	assert_string_equal(
		WITH_STACK(segv, frame(LIBC, "exit", 1), frame(SHOP, "_start", 2)).site.text, "");
	assert_string_not_equal(WITH_STACK(segv, unnamed).site.text, "");
	ev.threads = (struct threads){ &cut_short, 1 };
	assert_string_equal(crash_site_of(&ev).text, "");
}

int test_fingerprint(void)
{
	const struct CMUnitTest fingerprint[] = {
		cmocka_unit_test(another_signal_function_or_module_is_another_bug),
		cmocka_unit_test(another_build_or_user_is_the_same_bug_at_another_site),
		cmocka_unit_test(load_addresses_the_runtime_and_distant_callers_change_nothing),
		cmocka_unit_test(a_handler_that_raises_another_signal_changes_nothing),
		cmocka_unit_test(a_runaway_recursion_is_one_bug_wherever_the_stack_ran_out),
		cmocka_unit_test(fingerprints_stay_the_same),
		cmocka_unit_test(a_name_is_the_sources_whatever_the_compiler_adds),
		cmocka_unit_test(a_crash_that_shows_none_of_the_programs_code_is_never_a_repeat),
	};

	return cmocka_run_group_tests(fingerprint, NULL, NULL);
}
