#include "analysis/stack/source_name.h"

/* A Go name has dots and digits of its own, so only these known suffixes are dropped. */
static struct span without_suffixes(struct span name)
{
	static const char *const suffixes[] = { ".cold",       ".isra.",     ".part.",
						".constprop.", ".lto_priv.", ".localalias",
						".llvm.",      ".__uniq.",   ".specialized.",
						".abi0" };

	ARRAY_EACH(suffix, suffixes) {
		struct span rest = name;
		const struct span before = span_cut_at(&rest, *suffix);
		if (rest.len == 0 || span_ends(span_of(*suffix), ".") || span_starts(rest, "."))
			name = before;
	}
	return name;
}

void source_name_add(struct buf *out, struct span function)
{
	const struct span name = without_suffixes(function);
	size_t depth = 0;

	for (size_t i = 0; i < name.len; i++) {
		const uint8_t byte = name.data[i];
		/* Rust begins the name of a trait's method with its type, in angle brackets. */
		const bool opens = byte == '[' || (byte == '<' && i > 0 &&
						   !span_has(span_slice(name, 0, i), "operator"));
		const bool closes = depth > 0 && (byte == ']' || byte == '>');
		depth += opens;
		if (depth == 0)
			buf_add_byte(out, byte);
		depth -= closes;
	}
}
