#include "analysis/sandboxed/go/waits.h"

#include <stdio.h>

#include "analysis/sandboxed/runtime/memory.h"

/* The wait reasons of Go 1.19 do not tell these apart, so they go by the method that waits. */
static const struct semaphore_user {
	const char *method, *type;
	enum wait_kind kind;
	uint64_t semaphore_at; /* in the type */
} semaphore_users[] = {
	{ "sync.(*Mutex).Lock", "sync.Mutex", WAIT_MUTEX, 4 },
	{ "sync.(*RWMutex).Lock", "sync.RWMutex", WAIT_RWLOCK, 8 },
	{ "sync.(*RWMutex).RLock", "sync.RWMutex", WAIT_RWLOCK, 12 },
	{ "sync.(*WaitGroup).Wait", "sync.WaitGroup", WAIT_CONDITION, 8 },
};

static void set_wait(struct walk *w, enum wait_kind kind, uint64_t lock, const char *type)
{
	w->wait.kind = kind;
	w->wait.lock = lock;
	span_copy(span_of(type), w->wait.type, sizeof w->wait.type);
}

/* Arguments come in registers. Only one that is needed after a call is sure to be in its slot. */
static uint64_t first_argument(struct go_process *go, const struct walked_frame *frame)
{
	struct memory m = { go->binary.subject };

	return memory_u64(&m, go_frame_return_slot(&go->sites, frame) + sizeof(uint64_t));
}

static const struct semaphore_user *user_of(struct span function)
{
	ARRAY_EACH(user, semaphore_users)
		if (span_is(function, user->method))
			return user;
	return NULL;
}

/* The writers of an RWMutex queue for the Mutex that it begins with. */
static void find_semaphore_wait(struct go_process *go, uint64_t semaphore, struct walk *w)
{
	VEC_EACH(frame, &w->frames) {
		const struct place place = go_frame_place(&go->sites, frame);
		const struct semaphore_user *user = user_of(place.function);
		if (w->wait.kind != WAIT_NONE) {
			if (user && user->kind == WAIT_RWLOCK)
				set_wait(w, user->kind, w->wait.lock, user->type);
			return;
		}
		if (!place.is_standard)
			return;
		if (user)
			set_wait(w, user->kind, subtract_capped(semaphore, user->semaphore_at),
				 user->type);
	}
}

/* A select has a waiter for each of its channels, and of several none is named. */
static void find_channel_wait(const struct go_process *go, const struct goroutine *g,
			      struct walk *w)
{
	const uint64_t *at = go->scheduler.layout.at;
	struct memory m = { go->binary.subject };
	const uint64_t waiter = memory_u64(&m, g->address + at[GO_G_WAITING]);
	const uint64_t channel = memory_u64(&m, waiter + at[GO_WAITER_CHANNEL]);

	if (memory_u64(&m, waiter + at[GO_WAITER_G]) != g->address || channel == 0)
		return;
	w->wait.kind = WAIT_CHANNEL;
	if (memory_u64(&m, waiter + at[GO_WAITER_NEXT]) != 0)
		return;
	const struct span element =
		go_type_at(&go->binary, memory_u64(&m, channel + at[GO_CHANNEL_TYPE])).name;
	w->wait.lock = channel;
	if (element.len > 0)
		snprintf(w->wait.type, sizeof w->wait.type, "chan %.*s", SPAN_ARG(element));
}

void go_find_wait(struct go_process *go, const struct goroutine *g, struct walk *w)
{
	const struct walked_frame *acquire = go_find_frame(&go->sites, w, "runtime.semacquire1");
	const struct walked_frame *condition = go_find_frame(&go->sites, w, "sync.(*Cond).Wait");

	if (acquire)
		find_semaphore_wait(go, first_argument(go, acquire), w);
	else if (condition && !(condition->flags & FRAME_INLINED) &&
		 go_find_frame(&go->sites, w, "sync.runtime_notifyListWait"))
		set_wait(w, WAIT_CONDITION, first_argument(go, condition), "sync.Cond");
	else
		find_channel_wait(go, g, w);
}
