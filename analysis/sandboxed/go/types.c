#include "analysis/sandboxed/go/types.h"

#include "analysis/sandboxed/runtime/memory.h"

/* Offsets in a descriptor, and in each field of a struct's. */
enum { TYPE_FLAGS = 20, TYPE_KIND = 23, TYPE_NAME = 40, TYPE_FIELDS = 56, TYPE_FIELD_COUNT = 64 };
enum { FIELD_NAME = 0, FIELD_OFFSET = 16, FIELD_SIZE = 24 };
enum { KIND_MASK = 0x1f, NAME_HAS_EXTRA_STAR = 1 << 1, FIELDS_MAX = 256 };

#define MISSING UINT64_MAX

static const struct field_name {
	const char *type, *field;
} field_names[GO_FIELD_COUNT] = {
	[GO_G_STACK] = { "g", "stack" },
	[GO_G_PANIC] = { "g", "_panic" },
	[GO_G_THREAD] = { "g", "m" },
	[GO_G_SAVED] = { "g", "sched" },
	[GO_G_SYSCALL_SP] = { "g", "syscallsp" },
	[GO_G_SYSCALL_PC] = { "g", "syscallpc" },
	[GO_G_STATUS] = { "g", "atomicstatus" },
	[GO_G_ID] = { "g", "goid" },
	[GO_G_WAIT_REASON] = { "g", "waitreason" },
	[GO_G_CREATOR_PC] = { "g", "gopc" },
	[GO_G_WAITING] = { "g", "waiting" },
	[GO_G_SWITCHES] = { "g", "trackingSeq" },
	[GO_G_SIGNAL] = { "g", "sig" },
	[GO_G_SIGNAL_CODE] = { "g", "sigcode0" },
	[GO_G_FAULT_ADDRESS] = { "g", "sigcode1" },
	[GO_SAVED_SP] = { "gobuf", "sp" },
	[GO_SAVED_PC] = { "gobuf", "pc" },
	[GO_SAVED_LINK] = { "gobuf", "lr" },
	[GO_SAVED_G] = { "gobuf", "g" },
	[GO_M_SYSTEM_G] = { "m", "g0" },
	[GO_M_SIGNAL_G] = { "m", "gsignal" },
	[GO_M_USER_G] = { "m", "curg" },
	[GO_M_TID] = { "m", "procid" },
	[GO_M_DYING] = { "m", "dying" },
	[GO_M_NEXT] = { "m", "alllink" },
	[GO_M_VDSO_SP] = { "m", "vdsoSP" },
	[GO_M_VDSO_PC] = { "m", "vdsoPC" },
	[GO_WAITER_G] = { "sudog", "g" },
	[GO_WAITER_NEXT] = { "sudog", "waitlink" },
	[GO_WAITER_CHANNEL] = { "sudog", "c" },
	[GO_CHANNEL_TYPE] = { "hchan", "elemtype" },
	[GO_PANIC_VALUE] = { "_panic", "arg" },
	[GO_SPAN_START] = { "mspan", "startAddr" },
	[GO_SPAN_PAGES] = { "mspan", "npages" },
	[GO_SPAN_OBJECT_SIZE] = { "mspan", "elemsize" },
	[GO_SPAN_OBJECTS] = { "mspan", "allocCount" },
	[GO_SPAN_STATE] = { "mspan", "state" },
};

/* A name follows a byte of flags and its length. */
static struct span name_in(struct span bytes)
{
	struct cursor c = cursor_at(bytes, 1);

	return cursor_take(&c, go_take_varint(&c));
}

static enum go_kind kind_of(struct span types, uint64_t at)
{
	return (enum go_kind)(span_le(types, at + TYPE_KIND, 1) & KIND_MASK);
}

/* A type shares its name with the pointer to it. */
static struct span name_of(struct span types, uint64_t at)
{
	const struct span name = name_in(span_from(types, span_le(types, at + TYPE_NAME, 4)));

	return span_from(name, span_le(types, at + TYPE_FLAGS, 1) & NAME_HAS_EXTRA_STAR ? 1 : 0);
}

struct go_type go_type_at(const struct go_binary *b, uint64_t address)
{
	const struct span types = go_binary_range(b, b->types);
	const uint64_t at = address - b->types.start;

	if (!go_range_has(b->types, address) || address % sizeof(uint64_t) != 0)
		return (struct go_type){ 0 };
	return (struct go_type){ name_of(types, at), span_le(types, at, sizeof(uint64_t)),
				 kind_of(types, at) };
}

static uint64_t find_field(const struct go_binary *b, uint64_t type, const char *name)
{
	struct memory m = { b->subject };
	const uint64_t fields = memory_u64(&m, type + TYPE_FIELDS);
	const uint64_t count = memory_u64(&m, type + TYPE_FIELD_COUNT);

	for (uint64_t n = 0; n < MIN(count, FIELDS_MAX); n++) {
		const uint64_t field = fields + n * FIELD_SIZE;
		const uint64_t offset = memory_u64(&m, field + FIELD_OFFSET);
		if (span_is(name_in(go_binary_bytes(b, memory_u64(&m, field + FIELD_NAME))), name))
			return m.failed ? MISSING : offset;
	}
	return MISSING;
}

/* Nothing lists all descriptors, so the runtime's structs are found by their kind and name. */
static void find_fields(const struct go_binary *b, struct go_layout *layout)
{
	const struct span types = go_binary_range(b, b->types);

	for (uint64_t at = 0; at < types.len; at += sizeof(uint64_t)) {
		if (kind_of(types, at) != GO_KIND_STRUCT)
			continue;
		struct span name = name_of(types, at);
		if (!span_skip(&name, "runtime."))
			continue;
		for (size_t n = 0; n < GO_FIELD_COUNT; n++)
			if (layout->at[n] == MISSING && span_is(name, field_names[n].type))
				layout->at[n] =
					find_field(b, b->types.start + at, field_names[n].field);
	}
}

bool go_layout_read(const struct go_binary *b, struct go_layout *out)
{
	struct go_layout layout;

	ARRAY_EACH(offset, layout.at)
		*offset = MISSING;
	find_fields(b, &layout);
	layout.has_spans = true;
	for (size_t n = GO_SPAN_START; n < GO_FIELD_COUNT; n++)
		layout.has_spans = layout.has_spans && layout.at[n] != MISSING;
	for (size_t n = 0; n < GO_SPAN_START; n++)
		if (layout.at[n] == MISSING) {
			subject_gap(b->subject,
				    "no goroutine is read: the program does not describe "
				    "runtime.%s.%s",
				    field_names[n].type, field_names[n].field);
			return false;
		}
	*out = layout;
	return true;
}
