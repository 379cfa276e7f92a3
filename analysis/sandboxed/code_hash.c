#include "analysis/sandboxed/code_hash.h"

#include <ctype.h>
#include <zlib.h>

enum { FOLLOWING_MAX = 8, TEXT_MAX = 24 };

/* Code that reports a failure often differs in nothing but its message. */
static struct span text_at(struct subject_module *m, uint64_t address)
{
	const struct span text = span_string(span_slice(
		elf_bytes_at(module_binary(m), address - module_bias(m), 0), 0, TEXT_MAX));

	for (size_t i = 0; i < text.len; i++)
		if (!isprint(text.data[i]) && !isspace(text.data[i]))
			return (struct span){ 0 };
	return text.len >= 4 ? text : (struct span){ 0 };
}

uint64_t code_hash_at(const struct subject *s, struct subject_module *m, uint64_t address)
{
	SCOPED_FREE Dwarf_Frame *rules = module_unwind_rules(m, address);
	Dwarf_Addr start = 0, end = 0;
	uLong before = 0, after = 0;
	struct instruction in = { 0 };
	size_t following = 0;

	if (!rules || dwarf_frame_info(rules, &start, &end, NULL) < 0)
		return 0;
	for (uint64_t at = start + module_bias(m);
	     at < end + module_bias(m) && following < FOLLOWING_MAX &&
	     instruction_decode(subject_code_at(s, at), &in);
	     at = in.next) {
		uLong *hash = at <= address ? &before : &after;
		if (in.operation == 0)
			continue;
		*hash = crc32(*hash, (const Bytef *)&in.operation, sizeof in.operation);
		const struct span text = in.data != 0 ? text_at(m, in.data) : (struct span){ 0 };
		if (text.len > 0)
			*hash = crc32(*hash, text.data, (uInt)text.len);
		following += at > address;
	}
	return in.next > address ? before << 32 | after : 0;
}
