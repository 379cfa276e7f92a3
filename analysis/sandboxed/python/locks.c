#include "analysis/sandboxed/python/locks.h"

#include "analysis/sandboxed/python/types.h"
#include "analysis/sandboxed/runtime/memory.h"

enum { WORD = sizeof(uint64_t) };

/* A Condition, and so an Event and a Queue, waits on a lock of its own for a notification. */
static bool may_wait_for_lock(const struct walk *w)
{
	VEC_EACH(frame, &w->frames) {
		const struct place place = places_get(&w->step.subject->places, frame->place);
		if (place.language == LANGUAGE_PYTHON)
			return !place.is_standard || !span_ends(place.file, "/threading.py") ||
			       span_is(place.function, "__enter__");
	}
	return false;
}

/* An RLock has its owner's pthread_t after the lock itself. */
static uint32_t holder_of(const struct python_build *b, uint64_t lock)
{
	const struct subject *s = b->subject;
	const uint64_t owner = memory_u64(&(struct memory){ b->subject }, lock + WORD);

	VEC_EACH(thread, &s->threads)
		if (arch_control_block_has(s->arch, &thread->registers, owner))
			return (uint32_t)thread->tid;
	return owner != 0 ? HOLDER_HAS_ENDED : 0;
}

/* `lock` is the address of the object's first field. */
static bool set_if_lock(const struct python_build *b, uint64_t lock, struct walk *w)
{
	const uint64_t object = lock - b->at[PY_OBJECT_SIZE];
	struct memory m = { b->subject };
	SCOPED(buf) type = { 0 };

	python_add_type_name(b, &m, memory_u64(&m, object + b->at[PY_OBJECT_TYPE]), &type);
	const bool is_recursive = span_is(buf_span(&type), "_thread.RLock");
	if (m.failed || (!is_recursive && !span_is(buf_span(&type), "_thread.lock")))
		return false;
	w->wait = (struct runtime_wait){ WAIT_LOCK, object, is_recursive ? holder_of(b, lock) : 0 };
	span_copy(span_of(is_recursive ? "threading.RLock" : "threading.Lock"), w->wait.type,
		  sizeof w->wait.type);
	return true;
}

/*
 * Older versions have a pointer to a semaphore in that field, and wait on the semaphore. Newer ones
 * have the mutex itself there, and pass its address on.
 */
static bool set_if_awaited(const struct python_build *b, uint64_t word, uint64_t futex,
			   struct walk *w)
{
	const uint64_t field = word + b->at[PY_OBJECT_SIZE];
	struct memory m = { b->subject };

	if (word % WORD != 0 || word >> b->subject->arch->address_bits != 0 ||
	    subject_module_at(b->subject, word))
		return false;
	if (memory_u64(&m, field) == futex)
		return set_if_lock(b, field, w);
	enum { LOCKED_WITH_WAITERS = 3 };
	return b->minor >= 13 && memory_u8(&m, word) == LOCKED_WITH_WAITERS &&
	       set_if_lock(b, word, w);
}

void python_find_lock(const struct python_build *b, struct walk *w)
{
	enum { SEARCHED = 2 * KIB };
	const struct arch *arch = b->subject->arch;
	const uint64_t *slots = w->thread->registers.slots;
	const uint64_t futex = arch_endless_futex_of(arch, &w->thread->registers);
	uint64_t word = 0;

	if (futex == 0 || (w->source != STACK_FOR_PAGES && !may_wait_for_lock(w)))
		return;
	for (size_t n = 0; n < arch->dwarf_count; n++)
		if (set_if_awaited(b, slots[arch->dwarf_slots[n]], futex, w))
			return;
	for (uint64_t at = 0;
	     at < SEARCHED && reader_le(w->step.stack, slots[arch->sp_slot] + at, WORD, &word);
	     at += WORD)
		if (set_if_awaited(b, word, futex, w))
			return;
}
