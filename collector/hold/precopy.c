#include "collector/hold/precopy.h"

#include "base/sys/clock.h"
#include "base/sys/parallel.h"
#include "capture/memory/direct_io.h"
#include "collector/hold/copied.h"

enum { ROUNDS_MAX = 12, REGISTRATIONS_MAX = 3 };
/* Another round would not shorten the pause by anything that counts. */
#define FEW_BYTES (512 * KIB)
/* To copy more in the pause than this, and than an eighth of all, takes longer than a fork. */
#define LEFT_MAX (32 * MIB)

void precopy_hold_release(struct precopy_hold *p)
{
	stop_hold_release(&p->stop);
	precopy_release(&p->precopy);
}

bool precopy_hold_prepare(struct precopy_hold *p, struct hold *hold, struct err *e)
{
	p->precopy.tracking.pagemap = hold->memory.pagemap;
	VEC_EACH(m, p->site.mappings)
		if (m->flags & MAPPING_USERFAULT)
			return err_set(e, EBUSY,
				       "its memory is registered with another userfaultfd");
	return tracking_check_kernel(&p->precopy.tracking, e) &&
	       direct_io_check(p->site.process, p->site.mappings, e) &&
	       injection_site_prepare(&p->site, &hold->memory, e);
}

struct rounds {
	struct precopy_hold *owner;
	uint64_t max_pause_ns, deadline;
	unsigned registrations;
};

/* The map must not change between our look at it and the registration, so the process is stopped.
 */
static bool track_new_mappings(struct rounds *r, struct err *e)
{
	struct precopy_hold *p = r->owner;
	const bool is_first = r->registrations++ == 0;
	SCOPED(tracer) t = { 0 };
	const bool is_tracked =
		tracer_start(&t,
			     (struct tracer_options){ p->site.process, r->max_pause_ns,
						      .userfault = is_first ? &p->site : NULL,
						      .registers = REGISTERS_NEVER },
			     e) &&
		(!is_first || tracking_begin(&p->precopy.tracking, &t.userfault, e)) &&
		precopy_track(&p->precopy, e);

	tracer_resume(&t);
	p->held_ns += t.held_ns;
	return is_tracked && precopy_read_map(&p->precopy, e);
}

/* A transfer that began before its pages were protected must end before we read them. */
static bool await_direct_io(const struct rounds *r, struct err *e)
{
	struct precopy_hold *p = r->owner;
	SCOPED(ids) readers = { 0 };
	SCOPED(tracer) t = { 0 };

	if (!direct_io_list_threads(p->site.process, &readers, e))
		return false;
	if (readers.len == 0)
		return true;
	const struct tracer_options options = { p->site.process, r->max_pause_ns, .only = &readers,
						.registers = REGISTERS_NEVER };
	return tracer_start(&t, options, e) &&
	       (t.report.stuck_threads == 0 ||
		err_set(e, ENOTSUP, "one of its threads is stuck in the kernel"));
}

static bool copy_round(const struct rounds *r, uint64_t *bytes, struct err *e)
{
	struct precopy *precopy = &r->owner->precopy;
	/* The first round is long, and leaves the process a core. The later ones must outrun it. */
	const unsigned width = precopy->fresh.len > 0 ? parallel_width_but_one() : PARALLEL_MAX;

	if (!precopy_list_round(precopy, e))
		return false;
	*bytes = precopy->copier.bytes;
	return *bytes == 0 ||
	       (await_direct_io(r, e) && copier_run(&precopy->copier, width, r->deadline, e));
}

/* Goes on until little has changed, or a round is no longer much smaller than the one before. */
static bool copy_in_rounds(struct rounds *r, struct err *e)
{
	const struct precopy *precopy = &r->owner->precopy;
	uint64_t bytes = UNLIMITED;

	for (unsigned round = 0; round < ROUNDS_MAX; round++) {
		uint64_t before = bytes;
		if (r->registrations < REGISTRATIONS_MAX && !precopy_knows_map(precopy)) {
			before = UNLIMITED;
			if (!track_new_mappings(r, e) || !copy_round(r, &bytes, e))
				return false;
		}
		if (!copy_round(r, &bytes, e))
			return false;
		if (bytes <= FEW_BYTES || bytes > before / 4 * 3)
			break;
	}
	return bytes <= MAX(LEFT_MAX, mappings_estimate(precopy->map) / 8) ||
	       err_set(e, EAGAIN, "it writes faster than we copy: %s changed during the last round",
		       size_phrase(bytes).text);
}

static bool complete_in_pause(struct precopy_hold *p, struct hold_limit limit, struct err *e)
{
	const struct tracer_options options = { p->site.process, limit.ns,
						.registers = REGISTERS_LATER };
	SCOPED(hold) pause = { limit };
	bool is_complete = stop_hold_begin(&p->stop, options, &pause, e);

	if (is_complete) {
		is_complete = precopy_complete(&p->precopy, pause.method.deadline, e);
		is_complete = stop_hold_await_registers(&p->stop, &pause, e) && is_complete;
	}
	hold_let_go(&pause);
	p->held_ns += pause.held_ns;
	return is_complete;
}

bool precopy_hold_begin(struct precopy_hold *p, struct page_copy *copy, struct mappings *map,
			uint64_t limit_ns, struct hold *hold, struct err *e)
{
	struct rounds rounds = { p, hold->limit.ns, deadline_in(limit_ns) };

	p->precopy.map = map;
	p->precopy.copier = (struct copier){ &hold->memory, copy, p->progress };
	progress_begin(p->progress, "copying while it runs", mappings_estimate(map));
	const bool is_copied = copy_in_rounds(&rounds, e) && complete_in_pause(p, hold->limit, e) &&
			       precopy_confirm(&p->precopy, e) &&
			       direct_io_check(p->site.process, map, e);
	precopy_release(&p->precopy);
	progress_end(p->progress);
	if (!is_copied)
		return e->code == EFBIG && err_set(e, EFBIG, "it grew beyond our room for it");
	p->stop.tracer.held_ns = p->held_ns;
	copied_hold_begin(&p->stop, copy, limit_ns, hold);
	return true;
}
