/* The reader of Rust's panics. */
#pragma once

#include "analysis/sandboxed/runtime/reader.h"

extern const struct runtime_reader rust_reader;
