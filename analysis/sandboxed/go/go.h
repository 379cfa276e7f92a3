/* The reader of Go 1.19 to 1.26. */
#pragma once

#include "analysis/sandboxed/runtime/reader.h"

extern const struct runtime_reader go_reader;
