/* Recognising CPython, and finding out how this build of it is laid out. */
#pragma once

#include "analysis/sandboxed/python/layouts.h"
#include "analysis/sandboxed/runtime/reader.h"

struct python_build {
	struct subject *subject;
	unsigned minor;
	uint32_t at[PY_FIELD_COUNT];
	/* The addresses of its variables: */
	uint64_t runtime, code_type, string_type, bytes_type;
};

/* The module that has the interpreter in it; NULL if there is none. */
struct subject_module *python_find_module(struct subject *s);
/* Sets the version if it can be told. A failure is a gap. */
MUST_USE bool python_read_build(struct subject *s, struct subject_module *module,
				struct runtime_identity *identity, struct python_build *out);
