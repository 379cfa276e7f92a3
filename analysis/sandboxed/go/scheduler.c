#include "analysis/sandboxed/go/scheduler.h"

#include "analysis/sandboxed/go/functions.h"
#include "analysis/sandboxed/runtime/memory.h"

enum { GOROUTINES_MAX = 1 << 24, THREADS_MAX = 1 << 16 };
enum { WORD = sizeof(uint64_t), STRING_SIZE = 2 * WORD };

static const char *const status_names[] = {
	[GO_RUNNABLE] = "runnable",   [GO_RUNNING] = "running", [GO_IN_SYSCALL] = "syscall",
	[GO_WAITING] = "waiting",     [GO_LEAKED] = "leaked",	[GO_COPYING_STACK] = "copystack",
	[GO_PREEMPTED] = "preempted",
};

void go_scheduler_release(struct go_scheduler *s)
{
	VEC_RELEASE(&s->threads);
}

static struct go_range read_stack(const struct go_scheduler *s, struct memory *m, uint64_t g)
{
	const uint64_t stack = g + s->layout.at[GO_G_STACK];

	return (struct go_range){ memory_u64(m, stack), memory_u64(m, stack + WORD) };
}

static struct go_position read_saved(const struct go_scheduler *s, struct memory *m, uint64_t g)
{
	const uint64_t *at = s->layout.at;

	return (struct go_position){ memory_u64(m, g + at[GO_G_SAVED] + at[GO_SAVED_PC]),
				     memory_u64(m, g + at[GO_G_SAVED] + at[GO_SAVED_SP]),
				     memory_u64(m, g + at[GO_G_SAVED] + at[GO_SAVED_LINK]) };
}

bool goroutine_read(const struct go_scheduler *s, uint64_t address, struct goroutine *out)
{
	enum { IS_BEING_SCANNED = 0x1000 };
	const uint64_t *at = s->layout.at;
	struct memory m = { s->binary->subject };
	const uint32_t status =
		memory_u32(&m, address + at[GO_G_STATUS]) & ~(uint32_t)IS_BEING_SCANNED;

	if (!m.failed &&
	    (status == GO_IDLE || status == GO_DEAD || status == GO_AWAITING_CALLBACK)) {
		*out = (struct goroutine){ 0 };
		return true;
	}
	const struct goroutine g = {
		.address = address,
		.id = memory_u64(&m, address + at[GO_G_ID]),
		.creator_pc = memory_u64(&m, address + at[GO_G_CREATOR_PC]),
		.status = (enum go_status)status,
		.wait_reason = memory_u8(&m, address + at[GO_G_WAIT_REASON]),
		.switches = memory_u8(&m, address + at[GO_G_SWITCHES]),
		.stack = read_stack(s, &m, address),
		.saved = read_saved(s, &m, address),
		.syscall = { memory_u64(&m, address + at[GO_G_SYSCALL_PC]),
			     memory_u64(&m, address + at[GO_G_SYSCALL_SP]) },
		.thread = memory_u64(&m, address + at[GO_G_THREAD]),
	};
	if (memory_u64(&m, address + at[GO_G_SAVED] + at[GO_SAVED_G]) != address || m.failed ||
	    status >= ARRAY_LEN(status_names) || !status_names[status])
		return false;
	*out = g;
	return true;
}

/* Empty unless the string is a literal, so that no data of the process is taken for one. */
static struct span read_literal(const struct go_scheduler *s, uint64_t string)
{
	enum { LITERAL_LEN_MAX = 64 };
	struct memory m = { s->binary->subject };
	const uint64_t text = memory_u64(&m, string), len = memory_u64(&m, string + WORD);

	return span_slice(subject_constants_at(m.subject, text), 0,
			  len <= LITERAL_LEN_MAX ? len : 0);
}

struct span goroutine_state(const struct go_scheduler *s, const struct goroutine *g)
{
	struct span reason = { 0 };

	if (s->wait_reasons != 0 && (g->status == GO_WAITING || g->status == GO_LEAKED))
		reason = read_literal(s, s->wait_reasons + (uint64_t)g->wait_reason * STRING_SIZE);
	return reason.len > 0 ? reason : span_of(status_names[g->status]);
}

/* Wait reasons get renumbered, but the array of their names always begins with these. */
static uint64_t find_wait_reasons(const struct go_scheduler *s)
{
	static const char *const first[] = { "", "GC assist marking", "IO wait" };
	const struct go_range data = s->binary->data;
	const struct span bytes = go_binary_range(s->binary, data);

	for (uint64_t at = 0; at < bytes.len; at += WORD) {
		size_t n = 0;
		while (n < ARRAY_LEN(first) &&
		       span_le(bytes, at + n * STRING_SIZE + WORD, WORD) == strlen(first[n]))
			n++;
		if (n == ARRAY_LEN(first) &&
		    span_is(read_literal(s, data.start + at + STRING_SIZE), first[1]))
			return data.start + at;
	}
	return 0;
}

typedef bool variable_test(const struct go_scheduler *s, uint64_t address);

/* Any four bytes may be an offset from the pc. */
static uint64_t x86_reference_at(struct span code, uint64_t address)
{
	return address + sizeof(int32_t) + (uint64_t)(int32_t)span_le(code, 0, sizeof(int32_t));
}

/* adrp gives the page, and the add, load or store after it the place in that page. Or 0. */
static uint64_t arm64_reference_at(struct span code, uint64_t address)
{
	const uint64_t first = span_le(code, 0, 4), second = span_le(code, 4, 4);
	const uint64_t sign = UINT64_C(1) << 20, number = second >> 10 & 0xfff;
	const uint64_t pages = (((first >> 3 & 0x1ffffc) | (first >> 29 & 3)) ^ sign) - sign;
	const uint64_t page = round_down(address, PAGE_BYTES) + pages * PAGE_BYTES;

	if (address % 4 != 0 || (first & 0x9f000000) != 0x90000000)
		return 0;
	if ((second & 0xffc00000) == 0x91000000)
		return page + number;
	return (second & 0xff800000) == 0xf9000000 ? page + number * WORD : 0;
}

/*
 * A stripped program names its functions, but not its variables. So this tests all that a function
 * which uses the variable may refer to. 0 if it fails.
 */
static uint64_t find_variable(const struct go_scheduler *s, const char *user, variable_test *test)
{
	enum { CODE_MAX = 1 << 14 };
	const bool is_arm64 = s->binary->subject->arch->machine == EM_AARCH64;
	struct go_function f;

	if (!go_function_named(s->binary, user, &f))
		return 0;
	const struct span code = span_slice(go_binary_range(s->binary, f.code), 0, CODE_MAX);
	for (size_t at = 0; at < code.len; at++) {
		const uint64_t address = (is_arm64 ? arm64_reference_at : x86_reference_at)(
			span_from(code, at), f.code.start + at);
		if (address % WORD == 0 && go_range_has(s->binary->bss, address) &&
		    test(s, address))
			return address;
	}
	return 0;
}

static bool is_slice_of_goroutines(const struct go_scheduler *s, uint64_t slice)
{
	const uint64_t *at = s->layout.at;
	struct memory m = { s->binary->subject };
	const uint64_t len = memory_u64(&m, slice + WORD);

	if (len == 0 || len > GOROUTINES_MAX)
		return false;
	const uint64_t first = memory_u64(&m, memory_u64(&m, slice));
	return memory_u64(&m, first + at[GO_G_SAVED] + at[GO_SAVED_G]) == first && !m.failed;
}

static bool is_thread(const struct go_scheduler *s, uint64_t address)
{
	struct memory m = { s->binary->subject };
	const uint64_t system_g = memory_u64(&m, address + s->layout.at[GO_M_SYSTEM_G]);

	return memory_u64(&m, system_g + s->layout.at[GO_G_THREAD]) == address && !m.failed;
}

static bool points_to_thread(const struct go_scheduler *s, uint64_t pointer)
{
	struct memory m = { s->binary->subject };

	return is_thread(s, memory_u64(&m, pointer));
}

static bool add_thread(struct go_scheduler *s, uint64_t address)
{
	const uint64_t *at = s->layout.at;
	struct memory m = { s->binary->subject };
	const uint64_t user_g = memory_u64(&m, address + at[GO_M_USER_G]);
	const uint64_t system_g = memory_u64(&m, address + at[GO_M_SYSTEM_G]);
	struct go_thread thread = {
		.tid = memory_u64(&m, address + at[GO_M_TID]),
		.system_g = system_g,
		.system_sp = read_saved(s, &m, system_g).sp,
		.signal_stack = read_stack(s, &m, memory_u64(&m, address + at[GO_M_SIGNAL_G])),
		.vdso_caller = { memory_u64(&m, address + at[GO_M_VDSO_PC]),
				 memory_u64(&m, address + at[GO_M_VDSO_SP]) },
		.is_dying = memory_u32(&m, address + at[GO_M_DYING]) != 0,
	};

	return !m.failed && (user_g == 0 || goroutine_read(s, user_g, &thread.goroutine)) &&
	       VEC_PUSH(&s->threads, ERR_IGNORED, thread);
}

/* An m that a thread of C has borrowed and returned may keep its id, so one in use comes last. */
static int by_tid(const void *a, const void *b)
{
	const struct go_thread *x = a, *y = b;

	return x->tid != y->tid ? compare_u64(x->tid, y->tid)
				: compare_u64(x->goroutine.address, y->goroutine.address);
}

/* Returns whether the list is whole. */
static bool list_threads(struct go_scheduler *s)
{
	struct memory m = { s->binary->subject };
	uint64_t next = memory_u64(&m, find_variable(s, "runtime.mcommoninit", points_to_thread));
	bool is_whole = true;

	for (size_t n = 0; n < THREADS_MAX && is_thread(s, next); n++) {
		is_whole = add_thread(s, next) && is_whole;
		next = memory_u64(&m, next + s->layout.at[GO_M_NEXT]);
	}
	VEC_SORT(&s->threads, by_tid);
	return is_whole && next == 0 && !m.failed;
}

void go_scheduler_read(struct go_scheduler *s, const struct go_binary *b)
{
	struct memory m = { b->subject };

	*s = (struct go_scheduler){ b };
	if (!go_layout_read(b, &s->layout))
		return;
	const uint64_t all = find_variable(s, "runtime.allgadd", is_slice_of_goroutines);
	s->goroutines = memory_u64(&m, all);
	s->goroutine_count = memory_u64(&m, all + WORD);
	if (m.failed)
		subject_gap(b->subject, "no goroutine is read: Go's list of them was not found");
	if (!list_threads(s))
		subject_gap(b->subject, "some stacks may be cut short: Go's list of threads could "
					"not be read to its end");
	s->wait_reasons = find_wait_reasons(s);
	if (s->wait_reasons == 0)
		subject_gap(b->subject, "Go's names for the reasons to wait were not found");
}

const struct go_thread *go_thread_of_tid(const struct go_scheduler *s, uint64_t tid)
{
	const struct go_thread *thread = VEC_FLOOR(&s->threads, tid, tid);

	return tid != 0 && thread && thread->tid == tid ? thread : NULL;
}

const struct go_thread *go_thread_of_goroutine(const struct go_scheduler *s,
					       const struct goroutine *g)
{
	struct memory m = { s->binary->subject };

	if (g->thread == 0)
		return NULL;
	const struct go_thread *thread =
		go_thread_of_tid(s, memory_u64(&m, g->thread + s->layout.at[GO_M_TID]));
	return thread && thread->goroutine.address == g->address ? thread : NULL;
}

/* A call to the vdso saves nothing else, and one from a signal handler hides an earlier one. */
struct go_position goroutine_left_at(const struct go_thread *thread)
{
	const struct goroutine *g = &thread->goroutine;

	if (go_range_has(g->stack, thread->vdso_caller.sp))
		return thread->vdso_caller;
	return go_range_has(g->stack, g->saved.sp) &&
			       !go_range_has(thread->signal_stack, thread->vdso_caller.sp)
		       ? g->saved
		       : (struct go_position){ 0 };
}
