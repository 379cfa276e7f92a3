/* The reader of V8, in node 20 and later. */
#pragma once

#include "analysis/sandboxed/runtime/reader.h"

extern const struct runtime_reader v8_reader;
