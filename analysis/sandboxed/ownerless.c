#include "analysis/sandboxed/ownerless.h"

static const struct lock_function {
	const char *name; /* a part of it */
	enum wait_kind kind;
	const char *type;
	bool waits_elsewhere; /* on a futex of the thread's own */
} lock_functions[] = {
	{ "Mutex::lock_contended", WAIT_MUTEX, "std::sync::Mutex" },
	{ "Mutex>::lock_contended", WAIT_MUTEX, "std::sync::Mutex" },
	{ "::read_contended", WAIT_RWLOCK, "std::sync::RwLock" },
	{ "::write_contended", WAIT_RWLOCK, "std::sync::RwLock" },
	{ "RawMutex::lock_slow", WAIT_MUTEX, "parking_lot::Mutex", true },
	{ "RawMutex>::lock_slow", WAIT_MUTEX, "parking_lot::Mutex", true },
	{ "__lll_lock_wait_private", WAIT_LOCK, "C library's own lock" },
	{ "pthread_rwlock_wrlock", WAIT_RWLOCK, "" }, /* its readers are not recorded */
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
