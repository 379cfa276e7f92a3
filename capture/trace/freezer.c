#include "capture/trace/freezer.h"

#include "base/data/units.h"
#include "base/sys/clock.h"

#define CHECK_PERIOD (20 * MILLISECOND)

static bool file_has(const struct cgroup_place *place, struct span group, const char *name,
		     const char *text)
{
	const struct path path = path_format("%s%.*s/%s", place->mount, SPAN_ARG(group), name);
	SCOPED(buf) content = { 0 };

	return io_read_file(AT_FDCWD, path.text, 4 * KIB, &content, ERR_IGNORED) &&
	       span_has(buf_span(&content), text);
}

/* cgroup.events covers the ancestors that our mount hides, but only once all threads are frozen. */
static bool is_frozen_in_v2(const struct cgroup_place *place)
{
	for (struct span group = span_of(place->path); group.len > 0; span_cut_last(&group, '/'))
		if (file_has(place, group, "cgroup.freeze", "1"))
			return true;
	return file_has(place, span_of(place->path), "cgroup.events", "frozen 1");
}

static bool is_frozen_in_v1(const struct cgroup_place *place)
{
	return file_has(place, span_of(place->path), "freezer.self_freezing", "1") ||
	       file_has(place, span_of(place->path), "freezer.parent_freezing", "1");
}

enum freezer freezer_of(const struct cgroup *g)
{
	const struct cgroup_place *v1 = &g->places[CGROUP_FREEZER],
				  *v2 = &g->places[CGROUP_UNIFIED];

	if (v1->mount && is_frozen_in_v1(v1))
		return FREEZER_V1;
	return v2->mount && is_frozen_in_v2(v2) ? FREEZER_V2 : FREEZER_NONE;
}

void freezer_await_tracee(const struct cgroup *g, struct tracee *t, uint64_t deadline)
{
	do
		tracee_wait(t, MIN(deadline, deadline_in(CHECK_PERIOD)));
	while (t->state == TRACEE_RUNNING && !deadline_passed(deadline) &&
	       freezer_of(g) == FREEZER_NONE);
}

bool freezer_thaw_v1(const struct cgroup *g, pid_t pid, struct err *e)
{
	return io_write_setting(
		path_format("%s/cgroup.procs", g->places[CGROUP_FREEZER].mount).text,
		phrase_format("%d", pid).text, e);
}
