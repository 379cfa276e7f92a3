#include "tests/fuzz/fuzz.h"

#include <sodium.h>
#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct fuzzer *find(const char *name)
{
	const struct fuzzer *const tables[] = { bundle_fuzzers, process_fuzzers };

	ARRAY_EACH(table, tables)
		for (const struct fuzzer *f = *table; f->name; f++)
			if (span_is(span_of(name), f->name))
				return f;
	fprintf(stderr, "FUZZ names no fuzzer\n");
	exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct fuzzer *chosen;

	if (!chosen)
		chosen = find(sodium_init() < 0 ? NULL : getenv("FUZZ"));
	chosen->run(SPAN(data, size));
	return 0;
}
