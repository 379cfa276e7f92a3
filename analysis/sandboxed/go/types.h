/* The type descriptors that a program keeps for reflection, which describe the runtime too. */
#pragma once

#include "analysis/sandboxed/go/binary.h"

/* The fields of the runtime's structs that are read. */
enum go_field {
	GO_G_STACK,
	GO_G_PANIC,
	GO_G_THREAD,
	GO_G_SAVED,
	GO_G_SYSCALL_SP,
	GO_G_SYSCALL_PC,
	GO_G_STATUS,
	GO_G_ID,
	GO_G_WAIT_REASON,
	GO_G_CREATOR_PC,
	GO_G_WAITING,
	GO_G_SWITCHES,
	GO_G_SIGNAL,
	GO_G_SIGNAL_CODE,
	GO_G_FAULT_ADDRESS,
	GO_SAVED_SP,
	GO_SAVED_PC,
	GO_SAVED_LINK,
	GO_SAVED_G,
	GO_M_SYSTEM_G,
	GO_M_SIGNAL_G,
	GO_M_USER_G,
	GO_M_TID,
	GO_M_DYING,
	GO_M_NEXT,
	GO_M_VDSO_SP,
	GO_M_VDSO_PC,
	GO_WAITER_G,
	GO_WAITER_NEXT,
	GO_WAITER_CHANNEL,
	GO_CHANNEL_TYPE,
	GO_PANIC_VALUE,
	/* From here on, only a count of the heap needs them. */
	GO_SPAN_START,
	GO_SPAN_PAGES,
	GO_SPAN_OBJECT_SIZE,
	GO_SPAN_OBJECTS,
	GO_SPAN_STATE,
	GO_FIELD_COUNT
};

struct go_layout {
	uint64_t at[GO_FIELD_COUNT];
	bool has_spans;
};

/* On failure a gap names the field that is missing. */
MUST_USE bool go_layout_read(const struct go_binary *b, struct go_layout *out);

/* The numbers of reflect.Kind. */
enum go_kind {
	GO_KIND_BOOL = 1,
	GO_KIND_INT = 2,
	GO_KIND_INT64 = 6,
	GO_KIND_UINT = 7,
	GO_KIND_UINTPTR = 12,
	GO_KIND_STRING = 24,
	GO_KIND_STRUCT = 25,
};

struct go_type {
	struct span name; /* in the file */
	uint64_t size;
	enum go_kind kind;
};

/* All zeros unless the file describes it. The name of one made at run time could hold data. */
struct go_type go_type_at(const struct go_binary *b, uint64_t address);
