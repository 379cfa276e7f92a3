/* The reader of CPython 3.8 to 3.14. */
#pragma once

#include "analysis/sandboxed/runtime/reader.h"

extern const struct runtime_reader python_reader;
