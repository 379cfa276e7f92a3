#include "analysis/sandboxed/cxx/types.h"

#include <libiberty/demangle.h>

#include "analysis/sandboxed/protocol.h"
#include "analysis/sandboxed/runtime/memory.h"

enum { CLASSES_MAX = 128 };

/* Offsets in a type_info, and in an entry of its list of bases. */
enum { TYPE_NAME = 8, TYPE_ONLY_BASE = 16, TYPE_BASE_COUNT = 20, TYPE_BASES = 24 };
enum { BASE_TYPE = 0, BASE_OFFSET_AND_FLAGS = 8, BASE_SIZE = 16 };

struct span cxx_type_name(struct subject *s, uint64_t type)
{
	struct memory m = { s };
	struct span name = span_string(span_slice(
		subject_constants_at(s, memory_u64(&m, type + TYPE_NAME)), 0, 2 * NAME_LEN_MAX));

	/* gcc marks a type that is private to its file. */
	span_skip(&name, "*");
	return name;
}

void cxx_type_add_name(struct buf *out, struct span mangled)
{
	SCOPED_FREE char *plain = span_dup(mangled);
	SCOPED_FREE char *name = plain ? cplus_demangle_v3(plain, DMGL_TYPES | DMGL_PARAMS) : NULL;

	buf_add(out, name ? span_of(name) : mangled);
}

/* A virtual base lies where the object's vtable says. */
static struct cxx_object listed_base(struct memory *m, struct cxx_object object, uint64_t entry)
{
	enum { IS_VIRTUAL = 1, OFFSET_SHIFT = 8 };
	const int64_t word = (int64_t)memory_u64(m, entry + BASE_OFFSET_AND_FLAGS);
	uint64_t offset = (uint64_t)(word >> OFFSET_SHIFT);

	if (word & IS_VIRTUAL)
		offset = memory_u64(m, memory_u64(m, object.address) + offset);
	return (struct cxx_object){ memory_u64(m, entry + BASE_TYPE), object.address + offset };
}

struct parts {
	struct cxx_object items[CLASSES_MAX];
	size_t len;
};

/* The class of the type_info itself says in which form it has the bases. */
static void add_bases(struct subject *s, struct cxx_object object, struct parts *parts)
{
	struct memory m = { s };
	const struct span form =
		cxx_type_name(s, memory_u64(&m, memory_u64(&m, object.type) - sizeof(uint64_t)));
	const bool has_one = span_is(form, "N10__cxxabiv120__si_class_type_infoE") ||
			     span_is(form, "St19__iosfail_type_info");
	const uint32_t count = span_is(form, "N10__cxxabiv121__vmi_class_type_infoE")
				       ? memory_u32(&m, object.type + TYPE_BASE_COUNT)
				       : has_one;

	for (uint64_t n = 0; n < count && parts->len < CLASSES_MAX && !m.failed; n++)
		parts->items[parts->len++] =
			has_one ? (struct cxx_object){ memory_u64(&m, object.type + TYPE_ONLY_BASE),
						       object.address }
				: listed_base(&m, object, object.type + TYPE_BASES + n * BASE_SIZE);
}

uint64_t cxx_find_base(struct subject *s, struct cxx_object object, const char *mangled)
{
	struct parts parts = { { object }, 1 };

	for (size_t n = 0; n < parts.len; n++) {
		if (span_is(cxx_type_name(s, parts.items[n].type), mangled))
			return parts.items[n].address;
		add_bases(s, parts.items[n], &parts);
	}
	return 0;
}
