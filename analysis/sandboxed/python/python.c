#include "analysis/sandboxed/python/python.h"

#include "analysis/sandboxed/python/heap.h"
#include "analysis/sandboxed/python/locks.h"
#include "analysis/sandboxed/python/merge.h"
#include "analysis/sandboxed/runtime/memory.h"
#include "base/sys/io.h"

enum { INTERPRETERS_MAX = 1024, THREAD_STATES_MAX = 1 << 16, MISSES_PER_LISTING = 16 };

/* A thread has one for each interpreter that it has entered. */
struct thread_state_entry {
	uint64_t pointer; /* its pthread_t, which is the thread pointer */
	uint64_t address, gil;
};

struct python {
	struct python_build build;
	struct python_places places;
	VEC(struct thread_state_entry) threads; /* in the order of their pointers */
	uint64_t main_gil;
	size_t misses; /* running threads that had no state */
};

static void python_close(void *state)
{
	struct python *py = state;

	python_places_release(&py->places);
	VEC_RELEASE(&py->threads);
	free(py);
}

static int by_pointer(const void *a, const void *b)
{
	return compare_u64(((const struct thread_state_entry *)a)->pointer,
			   ((const struct thread_state_entry *)b)->pointer);
}

static void list_threads_of(struct python *py, struct memory *m, uint64_t interpreter)
{
	const struct python_build *b = &py->build;
	uint64_t state = memory_u64(m, interpreter + b->at[PY_INTERPRETER_THREADS]);

	/* The first interpreter is the last on the list. */
	py->main_gil = b->minor >= 12 ? memory_u64(m, interpreter + b->at[PY_INTERPRETER_GIL])
				      : b->runtime + b->at[PY_RUNTIME_GIL];
	for (; state != 0; state = memory_u64(m, state + b->at[PY_THREAD_NEXT])) {
		const struct thread_state_entry entry = {
			memory_u64(m, state + b->at[PY_THREAD_POINTER]), state, py->main_gil
		};
		m->failed = memory_u64(m, state + b->at[PY_THREAD_INTERPRETER]) != interpreter ||
			    m->failed || py->threads.len == THREAD_STATES_MAX ||
			    !VEC_PUSH(&py->threads, ERR_IGNORED, entry);
	}
}

/* Returns whether the list is whole. */
static bool list_threads(struct python *py)
{
	const struct python_build *b = &py->build;
	struct memory m = { b->subject };
	uint64_t interpreter = memory_u64(&m, b->runtime + b->at[PY_RUNTIME_INTERPRETERS]);

	py->threads.len = 0;
	for (size_t n = 0; interpreter != 0 && n < INTERPRETERS_MAX; n++) {
		list_threads_of(py, &m, interpreter);
		interpreter = memory_u64(&m, interpreter + b->at[PY_INTERPRETER_NEXT]);
	}
	VEC_SORT(&py->threads, by_pointer);
	return !m.failed && interpreter == 0;
}

/* 0 if nobody holds it. */
static uint32_t gil_holder(const struct python *py, uint64_t gil)
{
	const struct python_build *b = &py->build;
	struct memory m = { b->subject };

	if (memory_i32(&m, gil + b->at[PY_GIL_LOCKED]) != 1)
		return 0;
	const uint64_t holder = memory_u64(&m, gil + b->at[PY_GIL_HOLDER]);
	const uint64_t pointer = memory_u64(&m, holder + b->at[PY_THREAD_POINTER]);
	VEC_EACH(thread, &b->subject->threads)
		if (!m.failed &&
		    arch_control_block_has(b->subject->arch, &thread->registers, pointer))
			return (uint32_t)thread->tid;
	return 0;
}

static void mark_modules(struct subject *s, struct subject_module *interpreter)
{
	VEC_EACH(m, &s->modules) {
		const struct span name = span_of(path_name(m->path));
		m->is_standard = m->is_standard || m == interpreter ||
				 span_has(span_of(m->path), "/lib-dynload/") ||
				 span_starts(name, "libffi.") ||
				 (m->is_program && span_starts(name, "python"));
	}
}

static bool python_open(struct subject *s, struct runtime_identity *identity, void **state)
{
	struct subject_module *module = python_find_module(s);
	struct python_build build;

	if (!module)
		return false;
	struct python *py =
		python_read_build(s, module, identity, &build) ? calloc(1, sizeof *py) : NULL;
	if (!py)
		return true;
	py->build = build;
	mark_modules(s, module);
	if (!list_threads(py))
		subject_gap(s,
			    "some threads may lack their Python frames: CPython's list of threads "
			    "could not be read to its end");
	identity->gil_holder_tid = gil_holder(py, py->main_gil);
	*state = py;
	return true;
}

/* A thread that wants the GIL waits on the condition variable that is a part of it. */
static void note_gil_wait(const struct python *py, uint64_t gil, struct walk *w)
{
	const struct python_build *b = &py->build;
	const uint64_t futex = arch_futex_of(b->subject->arch, &w->thread->registers);

	if (futex < gil + b->at[PY_GIL_CONDITION] || futex >= gil + b->at[PY_GIL_MUTEX])
		return;
	const uint32_t holder = gil_holder(py, gil);
	if (holder != w->tid)
		w->wait = (struct runtime_wait){ WAIT_GIL, gil, holder };
}

static void add_frames(struct python *py, uint64_t thread_state, struct walk *w)
{
	SCOPED(python_frames) frames = { 0 };

	python_read_frames(&py->build, &py->places, thread_state, walk_depth_max(w), &frames);
	if (w->source != STACK_FOR_PAGES)
		python_merge_frames(w, &frames);
	w->is_whole = w->is_whole && frames.is_whole;
}

/* Without its registers, a thread is known by the id that the C library keeps in its pthread_t. */
static uint64_t find_running_thread(const struct python *py, uint32_t tid)
{
	struct subject *s = py->build.subject;
	const bool is_arm64 = s->arch->machine == EM_AARCH64;
	const uint64_t in_glibc = is_arm64 ? 208 : 720, in_musl = is_arm64 ? 32 : 48;
	const uint64_t at = subject_module_named(s, "ld-musl") ? in_musl : in_glibc;

	VEC_EACH(entry, &py->threads) {
		struct memory m = { s };
		if (memory_u32(&m, entry->pointer + at) == tid &&
		    memory_u64(&m, entry->address + py->build.at[PY_THREAD_POINTER]) ==
			    entry->pointer)
			return entry->address;
	}
	return 0;
}

static void finish_running_thread(struct python *py, struct walk *w)
{
	uint64_t state = find_running_thread(py, w->tid);

	if (state == 0 && py->misses++ % MISSES_PER_LISTING == 0) {
		list_threads(py);
		state = find_running_thread(py, w->tid);
	}
	w->is_whole = state != 0;
	if (state != 0)
		add_frames(py, state, w);
}

static void python_finish(void *state, struct walk *w)
{
	enum { STATES_OF_THREAD_MAX = 16 };
	struct python *py = state;

	if (w->source == STACK_OF_RUNNING_THREAD)
		finish_running_thread(py, w);
	if (w->source == STACK_OF_RUNNING_THREAD || w->source == STACK_OF_SAMPLE || !w->thread)
		return;
	const struct arch *arch = py->build.subject->arch;
	const struct registers *registers = &w->thread->registers;
	const struct thread_state_entry *last =
		VEC_FLOOR(&py->threads, pointer, registers->slots[arch->tls_slot]);
	if (last && !arch_control_block_has(arch, registers, last->pointer))
		last = NULL;
	const size_t end = last ? (size_t)(last - py->threads.items) + 1 : 0;
	for (size_t n = end; n > subtract_capped(end, STATES_OF_THREAD_MAX) &&
			     py->threads.items[n - 1].pointer == last->pointer;
	     n--)
		add_frames(py, py->threads.items[n - 1].address, w);
	note_gil_wait(py, last ? last->gil : py->main_gil, w);
	if (w->wait.kind == WAIT_NONE)
		python_find_lock(&py->build, w);
}

static void count_block(void *state, struct census *c, uint64_t address, uint64_t size)
{
	python_count_block(&((struct python *)state)->build, c, address, size);
}

static void count_heap(void *state, struct census *c)
{
	python_count_heap(&((struct python *)state)->build, c);
}

const struct runtime_reader python_reader = {
	.language = LANGUAGE_PYTHON,
	.name = "CPython",
	.open = python_open,
	.close = python_close,
	.finish = python_finish,
	.count_block = count_block,
	.count_heap = count_heap,
};
