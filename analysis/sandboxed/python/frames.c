#include "analysis/sandboxed/python/frames.h"

#include "analysis/sandboxed/runtime/memory.h"

enum { OWNED_BY_GENERATOR = 1, OWNED_BY_C_STACK = 3, CODE_UNIT_BYTES = 2 };

/* What a frame holds. All frames are copied before their code is read, as the thread may run. */
struct raw_frame {
	uint64_t address, previous, code, instruction, native_stack;
	uint32_t bytecode_copy;
	uint8_t owner;
	bool ends_group;
};

struct raw_frames {
	VEC(struct raw_frame) list;
};

static void raw_frames_release(struct raw_frames *raw)
{
	VEC_RELEASE(&raw->list);
}

void python_frames_release(struct python_frames *f)
{
	VEC_RELEASE(&f->list);
}

static struct raw_frame read_raw_frame(const struct python_build *b, struct memory *m,
				       uint64_t address)
{
	/* From 3.14 on, the lowest bits of a reference are a tag. */
	struct raw_frame f = { address, memory_u64(m, address + b->at[PY_FRAME_PREVIOUS]),
			       round_down(memory_u64(m, address + b->at[PY_FRAME_CODE]), 8),
			       memory_le(m, address + b->at[PY_FRAME_INSTRUCTION],
					 b->minor <= 10 ? 4 : 8),
			       .ends_group = true };

	if (b->minor <= 10)
		return f;
	f.owner = memory_u8(m, address + b->at[PY_FRAME_OWNER]);
	if (b->at[PY_FRAME_BYTECODE_COPY] != 0)
		f.bytecode_copy = memory_u32(m, address + b->at[PY_FRAME_BYTECODE_COPY]);
	f.ends_group = b->minor == 11 ? memory_u8(m, address + b->at[PY_FRAME_IS_ENTRY])
				      : f.owner >= OWNED_BY_C_STACK;
	f.native_stack = b->minor == 11 ? 0 : address;
	return f;
}

/* Adds the frames from `address` on: all of them, or only the first group. */
static bool copy_chain(const struct python_build *b, uint64_t address, bool is_one_group,
		       size_t limit, struct raw_frames *raw)
{
	struct memory m = { b->subject };
	uint64_t earlier = 0; /* one that was passed, so that a loop is noticed */

	while (address != 0) {
		const struct raw_frame f = read_raw_frame(b, &m, address);
		if (m.failed || address == earlier || raw->list.len >= limit ||
		    !VEC_PUSH(&raw->list, ERR_IGNORED, f))
			return false;
		if (is_one_group && f.ends_group)
			return true;
		earlier = (raw->list.len & (raw->list.len - 1)) == 0 ? address : earlier;
		address = f.previous;
	}
	return !is_one_group;
}

/*
 * In 3.11 and 3.12 each native call has a record on the C stack. It is linked in before its frame
 * is set, so the group is believed only if it leads to the frame of the record before.
 */
static bool copy_groups(const struct python_build *b, uint64_t record, size_t limit,
			struct raw_frames *raw)
{
	struct memory m = { b->subject };

	for (;;) {
		const uint64_t outer = memory_u64(&m, record + b->at[PY_CFRAME_PREVIOUS]);
		const uint64_t frame = memory_u64(&m, record + b->at[PY_CFRAME_FRAME]);
		const size_t before = raw->list.len;
		if (outer == 0)
			return !m.failed;
		if (!copy_chain(b, frame, true, limit, raw) ||
		    raw->list.items[raw->list.len - 1].previous !=
			    memory_u64(&m, outer + b->at[PY_CFRAME_FRAME])) {
			raw->list.len = raw->list.len < limit ? before : limit;
			return false;
		}
		raw->list.items[raw->list.len - 1].native_stack = record;
		record = outer;
	}
}

/* Each thread of a free-threaded build may run a copy of the bytecode. */
static uint64_t bytecode_of(const struct python_build *b, struct memory *m,
			    const struct raw_frame *f)
{
	if (f->bytecode_copy == 0)
		return f->code + b->at[PY_CODE_BYTECODE];
	const uint64_t copies = memory_u64(m, f->code + b->at[PY_CODE_BYTECODE_COPIES]);
	m->failed = f->bytecode_copy >= memory_u64(m, copies) || m->failed;
	return memory_u64(m, copies + sizeof(uint64_t) * (1 + (uint64_t)f->bytecode_copy));
}

/* False if the frame makes no sense. One that has not begun has no place, as in a traceback. */
static bool find_place(const struct python_build *b, struct python_places *known,
		       const struct raw_frame *f, uint32_t *place)
{
	struct memory m = { b->subject };

	if (b->minor <= 10) {
		const int64_t last = (int32_t)f->instruction;
		*place = python_place_of(b, known, f->code,
					 b->minor == 10 ? last * CODE_UNIT_BYTES : last);
		return *place != NO_PLACE;
	}
	if (f->owner >= OWNED_BY_C_STACK)
		return true;
	const int64_t offset = (int64_t)(f->instruction - bytecode_of(b, &m, f));
	const int64_t units = memory_i32(&m, f->code + b->at[PY_OBJECT_SIZE]);
	const int64_t first = memory_i32(&m, f->code + b->at[PY_CODE_FIRST_TRACEABLE]);
	if (m.failed || offset < -CODE_UNIT_BYTES || offset >= units * CODE_UNIT_BYTES)
		return false;
	if (f->owner != OWNED_BY_GENERATOR && offset < first * CODE_UNIT_BYTES)
		return true;
	*place = python_place_of(b, known, f->code, offset);
	return *place != NO_PLACE;
}

void python_read_frames(const struct python_build *b, struct python_places *known,
			uint64_t thread_state, size_t limit, struct python_frames *out)
{
	struct memory m = { b->subject };
	SCOPED(raw_frames) raw = { 0 };
	const uint64_t first = memory_u64(&m, thread_state + b->at[PY_THREAD_FRAME]);

	out->is_whole = !m.failed && (b->minor == 11 || b->minor == 12
					      ? copy_groups(b, first, limit, &raw)
					      : copy_chain(b, first, false, limit, &raw));
	VEC_EACH(f, &raw.list) {
		struct python_frame frame = { NO_PLACE, f->ends_group, f->native_stack };
		if (!find_place(b, known, f, &frame.place) ||
		    !VEC_PUSH(&out->list, ERR_IGNORED, frame)) {
			out->is_whole = false;
			return;
		}
	}
}
