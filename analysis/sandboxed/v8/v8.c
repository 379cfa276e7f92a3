#include "analysis/sandboxed/v8/v8.h"

const struct runtime_reader v8_reader = {
	.language = LANGUAGE_JAVASCRIPT,
	.name = "node",
};
