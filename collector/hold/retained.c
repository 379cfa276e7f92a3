#include "collector/hold/retained.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/sys/clock.h"
#include "base/sys/parallel.h"
#include "capture/memory/restart.h"

/* More than a new process can allocate between our last look at the room and the first free page.
 */
#define MARGIN_MIN (32 * MIB)
#define MARGIN_MAX (512 * MIB)
#define ALLOCATED_PER_MS (16 * MIB)
#define GUARD_PERIOD_MIN (2 * MILLISECOND)
#define GUARD_PERIOD_MAX (100 * MILLISECOND)
/* So much may be copied before the release, or an eighth of the process if that is more. */
#define COPIED_MAX (64 * MIB)

static uint64_t margin_of(const struct process *p)
{
	return MIN(MAX(restart_bytes(p) / 8, MARGIN_MIN), MARGIN_MAX);
}

bool retained_hold_is_harmless(const struct process *p, const struct hold *hold, struct err *e)
{
	const uint64_t needed = restart_bytes(p) + margin_of(p);
	const uint64_t room = headroom_bytes(hold->memory.headroom);

	if (room < needed)
		return err_set(e, ENOMEM,
			       "a restart beside its memory would need %s, and its cgroup or the "
			       "host has room for %s",
			       size_phrase(needed).text, size_phrase(room).text);
	return restart_check_hazards(p, hold->memory.mappings, e);
}

/* Each read holds a reference of its own, so reads that overlap could keep the memory for ever. */
static void give_up(struct retained_hold *r)
{
	atomic_store(&r->is_given_up, true);
	live_memory_cut_off(r->memory);
	mm_reference_release(&r->reference);
}

static void *guard(void *context)
{
	struct retained_hold *r = context;

	for (uint64_t period = GUARD_PERIOD_MIN;
	     !deadline_poll(r->wake, POLLIN, MIN(deadline_in(period), r->deadline));) {
		const uint64_t spare =
			subtract_capped(headroom_bytes(r->memory->headroom), r->least_room_bytes);
		if (spare == 0 || deadline_passed(r->deadline))
			break;
		period = MIN(MAX(spare / ALLOCATED_PER_MS * MILLISECOND, GUARD_PERIOD_MIN),
			     GUARD_PERIOD_MAX);
	}
	give_up(r);
	return NULL;
}

static void end_guard(struct retained_hold *r)
{
	if (!TAKE(r->has_guard))
		return;
	eventfd_write(r->wake, 1);
	pthread_join(r->guard, NULL);
}

void retained_hold_release(struct retained_hold *r)
{
	end_guard(r);
	fd_release(&r->wake);
	mm_reference_release(&r->reference);
	side_copy_release(&r->copied);
}

static bool is_kept(void *context)
{
	struct retained_hold *r = context;

	return !atomic_load(&r->is_given_up);
}

static uint64_t let_go(void *context, struct err *warning)
{
	(void)warning;
	struct retained_hold *r = context;

	end_guard(r);
	return pipe_hold_end(r->pipe);
}

/* A new process can write to shared memory, and can rewrite or truncate a file that is mapped. */
static bool may_change(const struct mappings *all, const struct mapping *m)
{
	return !mapping_is_anonymous(m) && mapping_dump_size(m, all->filter) > 0;
}

static bool copy_what_may_change(struct retained_hold *r, struct mappings *map,
				 const struct hold *hold, struct err *e)
{
	const uint64_t share = restart_bytes(r->pipe->process) / 8;
	const uint64_t limit = MIN(MAX(share, COPIED_MAX), memory_available() / 8);

	return side_copy_make(&r->copied, r->memory, map, may_change, limit, hold->method.deadline,
			      e) ||
	       (e->code == EFBIG &&
		err_set(e, EFBIG, "it has more than %s of memory that a restart could change",
			size_phrase(limit).text));
}

/* The vdso can always be read, and reading it charges the process nothing. */
static bool take_reference(struct retained_hold *r, const struct mappings *map, struct err *e)
{
	const struct mapping *vdso = mappings_find_vdso(map);

	return vdso ? mm_reference_take(&r->reference, r->memory->mem, vdso->start, e)
		    : err_set(e, ENOTSUP, "it has no vdso");
}

static bool start_guard(struct retained_hold *r, struct err *e)
{
	r->least_room_bytes =
		MIN(margin_of(r->pipe->process), headroom_bytes(r->memory->headroom) / 2);
	r->wake = eventfd(0, EFD_CLOEXEC);
	r->has_guard = r->wake > 0 ? thread_start(&r->guard, guard, r, e)
				   : err_errno(e, "cannot guard its memory");
	return r->has_guard;
}

bool retained_hold_begin(struct retained_hold *r, struct pipe_hold *pipe, struct mappings *map,
			 struct hold *hold, struct err *e)
{
	r->pipe = pipe;
	r->memory = &hold->memory;
	r->deadline = hold->method.deadline;
	if (!take_reference(r, map, e) || !copy_what_may_change(r, map, hold, e) ||
	    (hold_has_lapsed(hold) && !hold_explain_lapse(hold, e)) || !start_guard(r, e)) {
		mappings_forget_copies(map);
		retained_hold_release(r);
		return false;
	}
	pipe_hold_close(pipe);

	hold->memory.tid = 0;
	hold->memory.copy = &r->copied.pages;
	hold_begin(hold, (struct hold_method){ is_kept, let_go, r, r->deadline,
					       "its memory was given up, to leave room for its "
					       "restart",
					       ENOMEM, .outlives_process = true });
	return true;
}
