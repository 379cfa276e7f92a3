/* How much time is believed to have passed between two readings of the clocks. */
#include "collector/store/ages.h"

#include "tests/unit/unit.h"

#define TODAY (20000 * DAY)

static struct clock_reading reading(const char *boot_id, uint64_t uptime_ns, uint64_t wall_ns,
				    bool is_synchronized)
{
	return (struct clock_reading){ boot_id, number_of(uptime_ns), number_of(wall_ns),
				       is_synchronized };
}

static void within_a_boot_only_the_uptime_counts(void **state)
{
	(void)state;
	static const uint64_t walls[] = { 0, TODAY + HOUR, TODAY + 100 * DAY };
	const struct clock_reading then = reading("a", DAY, TODAY, true);

	ARRAY_EACH(wall, walls) {
		const struct clock_reading now = reading("a", DAY + HOUR, *wall, true);
		assert_int_equal(ages_elapsed(&then, &now), HOUR);
	}
}

static void a_long_gap_between_boots_needs_a_time_server_on_both_sides(void **state)
{
	(void)state;
	for (int vouched = 0; vouched < 4; vouched++) {
		const struct clock_reading then = reading("a", DAY, TODAY, vouched & 1);
		const struct clock_reading soon = reading("b", HOUR, TODAY + 9 * HOUR, vouched & 2);
		const struct clock_reading late =
			reading("b", HOUR, TODAY + 100 * DAY, vouched & 2);
		assert_int_equal(ages_elapsed(&then, &soon), 9 * HOUR);
		assert_int_equal(ages_elapsed(&then, &late), vouched == 3 ? 100 * DAY : DAY + HOUR);
	}
}

int test_ages(void)
{
	const struct CMUnitTest ages[] = {
		cmocka_unit_test(within_a_boot_only_the_uptime_counts),
		cmocka_unit_test(a_long_gap_between_boots_needs_a_time_server_on_both_sides),
	};

	return cmocka_run_group_tests(ages, NULL, NULL);
}
