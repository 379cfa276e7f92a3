#include "base/data/text.h"

#include "base/data/units.h"
#include "base/sys/command.h"
#include "base/sys/io.h"
#include "collector/config/config.h"
#include "tests/unit/unit.h"

static void any_bytes_survive_json_and_are_inert_when_printed(void **state)
{
	(void)state;
	static const uint8_t alphabet[] = { 0,	  'a',	'"',  0x1b, 0x7f, 0x80, 0x9b, 0xa0,
					    0xbc, 0xbf, 0xc2, 0xe2, 0xed, 0xee, 0xf0, 0xff };
	uint64_t seed = 1;
	struct err e;

	for (int round = 0; round < 20000; round++) {
		SCOPED(buf) bytes = { 0 };
		SCOPED(buf) text = { 0 };
		SCOPED(buf) back = { 0 };
		SCOPED(buf) printed = { 0 };
		json_auto_t *object = json_object();
		json_auto_t *parsed = NULL;
		for (uint64_t n = random_below(&seed, 9); n > 0; n--)
			buf_add_byte(&bytes, alphabet[random_below(&seed, sizeof alphabet)]);
		json_put(object, "key", json_bytes(buf_span(&bytes)));
		json_format(&text, object, JSON_COMPACT);
		assert_works(json_parse(buf_span(&text), &parsed, &e));
		json_get_bytes(parsed, "key", &back);
		assert_true(span_equal(buf_span(&back), buf_span(&bytes)));
		text_printable(&printed, buf_span(&back));
		assert_null(strpbrk(buf_text(&printed), "\x1b\x7f\xff"));
		assert_null(strstr(buf_text(&printed), "\xc2\x9b"));
	}
	SCOPED(buf) printed = { 0 };
	text_printable(&printed, span_of("\xee\xbd\x81")); /* not the byte 0x41 */
	assert_string_equal(buf_text(&printed), "\\xee\\xbd\\x81");
}

static void sizes_are_read_as_people_type_them(void **state)
{
	(void)state;
	static const struct {
		const char *text;
		uint64_t bytes;
	} good[] = { { "0", 0 },	   { "512", 512 },     { "2G", 2 * GIB },
		     { "2 GiB", 2 * GIB }, { "2gb", 2 * GIB }, { "1.5M", 3 * MIB / 2 },
		     { "10%", 100 },	   { "12.5 %", 125 },  { "max", UNLIMITED } };
	static const char *const bad[] = { "",	    "G",    "-1",	    "1..5G",
					   "2 G B", "101%", "99999999999T", "1e9",
					   "2 days" };
	struct amount amount;
	struct err e;

	ARRAY_EACH(each, good) {
		assert_works(amount_parse(span_of(each->text), &amount, &e));
		assert_int_equal(amount_of(amount, 1000), each->bytes);
	}
	ARRAY_EACH(text, bad)
		if (amount_parse(span_of(*text), &amount, &e) || e.code != ERR_USAGE)
			fail_msg("'%s' is not refused", *text);
}

static void durations_are_read_as_people_type_them(void **state)
{
	(void)state;
	static const struct {
		const char *text;
		uint64_t ns;
	} good[] = { { "0", 0 },
		     { "90s", 90 * SECOND },
		     { "1h30m", 90 * MINUTE },
		     { "1h 30min", 90 * MINUTE },
		     { "0.5s", SECOND / 2 },
		     { "250ms", SECOND / 4 },
		     { "2 days", 2 * DAY },
		     { "2w", 14 * DAY } };
	static const char *const bad[] = { "",	  "90",		 "s",		"1h30",
					   "-1s", "1 fortnight", "99999999999d" };
	uint64_t ns = 0;
	struct err e;

	ARRAY_EACH(each, good) {
		assert_works(duration_parse(span_of(each->text), &ns, &e));
		assert_int_equal(ns, each->ns);
	}
	ARRAY_EACH(text, bad)
		if (duration_parse(span_of(*text), &ns, &e) || e.code != ERR_USAGE)
			fail_msg("'%s' is not refused", *text);
}

static void a_moment_reads_back_as_it_was_written(void **state)
{
	(void)state;
	uint64_t seed = 2, back = 0;
	struct err e;

	for (int round = 0; round < 1000; round++) {
		const uint64_t ns =
			random_below(&seed, UINT32_MAX) * SECOND + random_below(&seed, SECOND);
		assert_works(moment_parse(span_of(moment_phrase(ns).text), 0, &back, &e));
		assert_int_equal(back, ns);
	}
	assert_works(moment_parse(span_of("1970-01-02T02:00:00+02:00"), 0, &back, &e));
	assert_int_equal(back, DAY);
}

static void only_plain_relative_paths_are_confined(void **state)
{
	(void)state;
	static const char *const escaping[] = { "",	     "/a",   "..",  "../a", "a/..",
						"a/../../b", "a//b", "./a", "a/" };

	ARRAY_EACH(path, escaping)
		assert_false(path_is_confined(span_of(*path)));
	assert_true(path_is_confined(span_of("a/..b/c..")));
}

static void the_saved_config_means_what_the_real_one_did(void **state)
{
	(void)state;
	const char *file = "[store]\nkeep = 1h ; a comment\n[capture]\nattach = sh -c 'echo \"a ; "
			   "b\"'\nattach = \"dmesg -T\"\n"
			   "[rule it's ours]\nexe = \"/a #b*\"\nuid = 0\ncore = none\n";
	SCOPED(config) first = { 0 };
	SCOPED(config) second = { 0 };
	SCOPED(buf) saved = { 0 };
	SCOPED(strings) words = { 0 };
	struct err e;

	assert_works(config_parse(&first, span_of(file), "first", &e));
	config_format(&saved, &first);
	assert_works(config_parse(&second, buf_span(&saved), "second", &e));
	assert_int_equal(config_get(&second, SET_KEEP)->amount.value, HOUR);
	assert_string_equal(second.named.items[0].name, "it's ours");
	assert_string_equal(second.named.items[0].values[SET_EXE].texts.items[0], "/a #b*");
	assert_string_equal(config_get(&second, SET_ATTACH)->texts.items[1], "dmesg -T");
	assert_works(command_split(config_get(&second, SET_ATTACH)->texts.items[0], &words, &e));
	assert_int_equal(words.len, 3);
	assert_string_equal(words.items[2], "echo \"a ; b\"");
}

int test_text(void)
{
	const struct CMUnitTest text[] = {
		cmocka_unit_test(any_bytes_survive_json_and_are_inert_when_printed),
		cmocka_unit_test(sizes_are_read_as_people_type_them),
		cmocka_unit_test(durations_are_read_as_people_type_them),
		cmocka_unit_test(a_moment_reads_back_as_it_was_written),
		cmocka_unit_test(only_plain_relative_paths_are_confined),
		cmocka_unit_test(the_saved_config_means_what_the_real_one_did),
	};

	return cmocka_run_group_tests(text, NULL, NULL);
}
