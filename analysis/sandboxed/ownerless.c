#include "analysis/sandboxed/ownerless.h"

static const struct lock_function {
	const char *name; /* a part of it */
	const char *type;
	enum wait_kind kind;
	bool waits_elsewhere; /* on a futex of the thread's own */
} lock_functions[] = {
	{ "Mutex::lock_contended", "std::sync::Mutex", WAIT_MUTEX },
	{ "Mutex>::lock_contended", "std::sync::Mutex", WAIT_MUTEX },
	{ "::read_contended", "std::sync::RwLock", WAIT_RWLOCK },
	{ "::write_contended", "std::sync::RwLock", WAIT_RWLOCK },
	{ "RawMutex::lock_slow", "parking_lot::Mutex", WAIT_MUTEX, true },
	{ "RawMutex>::lock_slow", "parking_lot::Mutex", WAIT_MUTEX, true },
	{ "__lll_lock_wait_private", "C library's own lock", WAIT_LOCK },
	{ "pthread_rwlock_wrlock", "", WAIT_RWLOCK }, /* its readers are not recorded */
};

void find_ownerless_lock(struct walk *w)
{
	enum { FRAMES_SEARCHED = 4 };
	struct subject *s = w->step.subject;
	const uint64_t futex =
		w->thread ? arch_endless_futex_of(s->arch, &w->thread->registers) : 0;

	for (size_t n = 0; futex != 0 && n < MIN(w->frames.len, FRAMES_SEARCHED); n++) {
		const struct span name =
			buf_span(&subject_function_at(s, w->frames.items[n].pc - 1)->name);
		ARRAY_EACH(function, lock_functions)
			if (span_has(name, function->name)) {
				w->wait = (struct runtime_wait){
					function->kind, function->waits_elsewhere ? 0 : futex
				};
				span_copy(span_of(function->type), w->wait.type,
					  sizeof w->wait.type);
				return;
			}
	}
}
