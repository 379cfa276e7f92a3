#include "analysis/sandboxed/python/build.h"

#include <stdio.h>

#include "analysis/sandboxed/runtime/memory.h"
#include "base/sys/io.h"

#define DIGITS "0123456789"

static bool has_interpreter(struct subject_module *m)
{
	return m && module_symbol_address(m, "Py_GetVersion") != 0;
}

struct subject_module *python_find_module(struct subject *s)
{
	VEC_EACH(m, &s->modules)
		if (span_starts(span_of(path_name(m->path)), "libpython") && has_interpreter(m))
			return m;
	return has_interpreter(subject_program(s)) ? subject_program(s) : NULL;
}

/* A program that refers to a library's variable has the copy of it that is used. */
static uint64_t variable_address(struct subject *s, struct subject_module *module, const char *name)
{
	struct subject_module *program = subject_program(s);
	const uint64_t copy = program ? module_symbol_address(program, name) : 0;

	return copy != 0 ? copy : module_symbol_address(module, name);
}

/* The number in a string that is `prefix` and up to two digits. */
static bool find_numbered_string(struct span bytes, const char *prefix, uint64_t *out)
{
	while (bytes.len > 0) {
		span_cut_at(&bytes, prefix);
		struct span number = span_string(span_slice(bytes, 0, 4));
		span_chop(&number, "+");
		if (number.len <= 2 && span_only(number, DIGITS))
			return span_to_u64(number, 10, out);
	}
	return false;
}

/* Before 3.11 no variable has the version, but the constants have "cpython-38" and "3.8.18". */
static unsigned read_old_version(struct subject_module *module, struct runtime_identity *identity)
{
	const struct span constants =
		section_bytes(elf_find_section(module_binary(module), ".rodata"));
	uint64_t minor = 0, patch = 0;

	if (!find_numbered_string(constants, "cpython-3", &minor))
		return 0;
	snprintf(identity->version, sizeof identity->version, "3.%lu.", minor);
	if (find_numbered_string(constants, identity->version, &patch))
		snprintf(identity->version, sizeof identity->version, "3.%lu.%lu", minor, patch);
	else
		snprintf(identity->version, sizeof identity->version, "3.%lu", minor);
	return (unsigned)minor;
}

/* Returns the minor version of a final release or a candidate for one; or 0. */
static unsigned read_version(struct subject *s, struct subject_module *module,
			     struct runtime_identity *identity)
{
	enum { ALPHA = 0xa, BETA = 0xb };
	const uint64_t address = module_symbol_address(module, "Py_Version");
	struct memory m = { s };

	if (address == 0)
		return read_old_version(module, identity);
	const uint32_t version = memory_u32(&m, address);
	const unsigned minor = version >> 16 & 0xff, level = version >> 4 & 0xf;
	if (m.failed)
		return 0;
	snprintf(identity->version, sizeof identity->version, "%u.%u.%u%s", version >> 24, minor,
		 version >> 8 & 0xff,
		 level == ALPHA	 ? "a"
		 : level == BETA ? "b"
				 : "");
	return version >> 24 == 3 && level != ALPHA && level != BETA ? minor : 0;
}

/* From 3.13 on, _PyRuntime begins with a cookie, the version, and whether it is free-threaded. */
static bool read_layout(struct python_build *b, struct memory *m)
{
	enum { FREE_THREADED_AT = 16, OFFSET_MAX = 1 << 20 };
	const bool is_free_threaded =
		b->minor >= 13 && memory_u64(m, b->runtime + FREE_THREADED_AT);

	for (size_t n = 0; n < python_layout_count; n++) {
		const struct python_layout *layout = &python_layouts[n];
		if (layout->minor != b->minor || layout->is_free_threaded != is_free_threaded)
			continue;
		for (size_t f = 0; f < PY_FIELD_COUNT; f++) {
			const uint64_t value =
				layout->of[f].published_at
					? memory_u64(m, b->runtime + layout->of[f].published_at)
					: layout->of[f].value;
			m->failed = m->failed || value > OFFSET_MAX;
			b->at[f] = (uint32_t)value;
		}
		return true;
	}
	return false;
}

bool python_read_build(struct subject *s, struct subject_module *module,
		       struct runtime_identity *identity, struct python_build *out)
{
	struct memory m = { s };
	struct python_build b = { s,
				  read_version(s, module, identity),
				  .runtime = variable_address(s, module, "_PyRuntime"),
				  .code_type = variable_address(s, module, "PyCode_Type"),
				  .string_type = variable_address(s, module, "PyUnicode_Type"),
				  .bytes_type = variable_address(s, module, "PyBytes_Type") };

	if (!runtime_check_machine(s, "CPython", X86_64_AND_ARM64))
		return false;
	if (!read_layout(&b, &m)) {
		subject_gap(
			s,
			"the stacks are native only: we read CPython 3.8 to 3.14, and this is %s",
			*identity->version ? identity->version : "an earlier one");
		return false;
	}
	if (m.failed || b.runtime == 0 || b.code_type == 0) {
		subject_gap(s, "the stacks are native only: CPython's state could not be read");
		return false;
	}
	*out = b;
	return true;
}
