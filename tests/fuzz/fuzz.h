/* One libFuzzer program for every parser. FUZZ names the one to run. */
#pragma once

#include "base/data/span.h"

struct fuzzer {
	const char *name; /* NULL ends a table */
	void (*run)(struct span input);
};

extern const struct fuzzer bundle_fuzzers[], process_fuzzers[];
