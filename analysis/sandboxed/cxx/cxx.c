#include "analysis/sandboxed/cxx/cxx.h"

const struct runtime_reader cxx_reader = {
	.language = LANGUAGE_CXX,
	.name = "C++",
};
