#include "analysis/sandboxed/go/go.h"

const struct runtime_reader go_reader = {
	.language = LANGUAGE_GO,
	.name = "Go",
};
