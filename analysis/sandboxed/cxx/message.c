#include "analysis/sandboxed/cxx/message.h"

#include "analysis/sandboxed/cxx/getter.h"
#include "analysis/sandboxed/runtime/memory.h"

/* These give the address of a C string, or 0. */

static uint64_t text_of_string(struct subject *s, struct cxx_object object)
{
	/* Each of these begins with a pointer to its text. */
	static const char *const plain_types[] = {
		"PKc", "Pc", "Ss", "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
	};
	enum { LIBCXX_IS_LONG = 1, LIBCXX_SHORT_TEXT = 1, LIBCXX_LONG_TEXT = 16 };
	const struct span type = cxx_type_name(s, object.type);
	struct memory m = { s };

	ARRAY_EACH(plain, plain_types)
		if (span_is(type, *plain))
			return memory_u64(&m, object.address);
	if (!span_is(type, "NSt3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEEE"))
		return 0;
	return memory_u8(&m, object.address) & LIBCXX_IS_LONG
		       ? memory_u64(&m, object.address + LIBCXX_LONG_TEXT)
		       : object.address + LIBCXX_SHORT_TEXT;
}

static uint64_t text_of_what(struct subject *s, struct cxx_object object)
{
	enum { VTABLE_WHAT = 16 }; /* it follows the two destructors */
	struct memory m = { s };
	const uint64_t base = cxx_find_base(s, object, "St9exception");
	const uint64_t what = memory_u64(&m, memory_u64(&m, base) + VTABLE_WHAT);

	return m.failed || s->arch->machine != EM_X86_64 ? 0 : getter_result(s, what, base);
}

/* What the constructor of runtime_error or logic_error was given. Both libraries keep it alike. */
static uint64_t text_of_standard_base(struct subject *s, struct cxx_object object)
{
	enum { ERROR_TEXT = 8 };
	struct memory m = { s };
	uint64_t base = cxx_find_base(s, object, "St13runtime_error");

	if (base == 0)
		base = cxx_find_base(s, object, "St11logic_error");
	return base != 0 ? memory_u64(&m, base + ERROR_TEXT) : 0;
}

/* A text that is too long is cut. One that runs into missing memory is left out. */
static void add_text(struct subject *s, uint64_t address, struct buf *out)
{
	struct memory m = { s };

	for (uint8_t byte = 0; out->len < MESSAGE_LEN_MAX && !out->failed &&
			       (byte = memory_u8(&m, address + out->len)) != 0;)
		buf_add_byte(out, byte);
	if (m.failed)
		buf_release(out);
}

void cxx_read_message(struct subject *s, struct cxx_object exception, struct thrown *out)
{
	uint64_t text = text_of_string(s, exception);

	if (text == 0)
		text = text_of_what(s, exception);
	/* An override that we cannot follow most often builds on the text of its base. */
	out->message_is_heuristic = text == 0;
	if (text == 0)
		text = text_of_standard_base(s, exception);
	add_text(s, text, &out->message);
}
