#include "capture/workload/workload.h"

#define HEX "0123456789abcdef"

enum { CONTAINER_ID_LEN = 64, POD_ID_LEN = 36, STATIC_POD_ID_LEN = 32 };

/* The systemd driver gives "docker-ID.scope", the cgroupfs driver "docker/ID" or "crio-ID". */
static void find_container(struct container_info *container, struct span step, struct span parent,
			   struct arena *arena)
{
	static const struct {
		const char *prefix, *runtime;
	} runtimes[] = { { "docker", "docker" },
			 { "cri-containerd", "containerd" },
			 { "nerdctl", "containerd" },
			 { "crio", "cri-o" },
			 { "libpod", "podman" } };
	span_chop(&step, ".scope");
	if (step.len < CONTAINER_ID_LEN)
		return;
	const struct span id = span_from(step, step.len - CONTAINER_ID_LEN);
	struct span maker = span_slice(step, 0, step.len - CONTAINER_ID_LEN);
	if (!span_only(id, HEX) || span_has(maker, "conmon") ||
	    (maker.len > 0 && !span_chop(&maker, "-") && !span_chop(&maker, ":")))
		return;
	if (container->id)
		return; /* what lies deeper is named by the container itself */
	container->id = arena_text(arena, id);
	maker = maker.len > 0 ? span_cut_last(&maker, ':') : parent;
	ARRAY_EACH(known, runtimes)
		if (span_is(maker, known->prefix))
			container->runtime = known->runtime;
}

static void find_pod(struct container_info *container, struct span step, struct arena *arena)
{
	step = span_cut(&step, ':');
	if (span_chop(&step, ".slice"))
		step = span_cut_last(&step, '-');
	char id[POD_ID_LEN + 1];
	if (!span_skip(&step, "pod") || (step.len != POD_ID_LEN && step.len != STATIC_POD_ID_LEN) ||
	    !span_only(step, HEX "_-") || container->pod)
		return;
	span_copy(step, id, sizeof id);
	for (char *at = strchr(id, '_'); at; at = strchr(at, '_'))
		*at = '-';
	container->pod = arena_text(arena, span_of(id));
}

static bool is_unit(struct span step)
{
	static const char *const types[] = { ".service", ".scope", ".socket", ".mount", ".swap" };
	ARRAY_EACH(type, types)
		if (span_ends(step, *type))
			return true;
	return false;
}

bool workload_is_users_own(const struct process_info *process)
{
	return span_starts(span_of(process->unit), "user@");
}

void workload_describe(struct process_info *process, struct span cgroup_path, struct arena *arena)
{
	process->cgroup = arena_text(arena, cgroup_path);
	for (struct span parent = { 0 }; cgroup_path.len > 0;) {
		const struct span step = span_cut(&cgroup_path, '/');
		/* Only the outermost unit is the host's: beneath it a user may make any name. */
		if (is_unit(step) && !process->unit)
			process->unit = arena_text(arena, step);
		else if (is_unit(step) && workload_is_users_own(process))
			process->user_unit = arena_text(arena, step);
		find_pod(&process->container, step, arena);
		find_container(&process->container, step, parent, arena);
		parent = step;
	}
}
