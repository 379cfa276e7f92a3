#include "tests/unit/unit.h"

#include <sodium.h>

#include "base/sys/io.h"

void fail_at(const char *file, int line, const char *text)
{
	print_error("%s\n", text);
	_fail(file, line);
	abort();
}

uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	*seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (*seed >> 24) % limit;
}

void assert_json(const json_t *json, const char *expected)
{
	SCOPED_FREE char *text = strdup(expected);
	SCOPED_FREE char *got = json_dumps(json, JSON_ENCODE_ANY);

	for (char *at = strchr(text, '\''); at; at = strchr(at, '\''))
		*at = '"';
	json_auto_t *wanted = json_loads(text, JSON_DECODE_ANY, NULL);
	if (!json_equal(json, wanted))
		fail_msg("got %s, not %s", got ? got : "nothing", text);
}

int main(void)
{
	if (!io_reserve_standard() || sodium_init() < 0)
		return 1;
	const int failures = test_text() + test_age() + test_instruction() + test_parts() +
			     test_survey() + test_sandbox() + test_evidence() + test_findings() +
			     test_fingerprint() + test_examiner() + test_quota() + test_verdict() +
			     test_ages() + test_pages();
	return failures > 0;
}
