#include "analysis/sandboxed/rust/rust.h"

const struct runtime_reader rust_reader = {
	.language = LANGUAGE_RUST,
	.name = "Rust",
};
