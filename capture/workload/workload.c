#include "capture/workload/workload.h"

#include <fnmatch.h>

#include "capture/cgroup.h"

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

/* Some runtimes, when they do not use systemd, make their containers beneath their own unit. */
static bool is_runtime(const char *unit)
{
	static const char *const patterns[] = {
		"containerd.service",	   "crio.service",	    "docker.service",
		"kubelet.service",	   "k0s*.service",	    "k3s*.service",
		"rke2-*.service",	   "snap.docker.*.service", "snap.k8s.*.service",
		"snap.microk8s.*.service",
	};

	ARRAY_EACH(pattern, patterns)
		if (unit && fnmatch(*pattern, unit, 0) == 0)
			return true;
	return false;
}

/* LXC's containers have no id, and each has units of its own. */
static bool is_lxc(struct span step)
{
	return span_is(step, "lxc") || span_starts(step, "lxc.payload");
}

/* Only root can have made the cgroups in the first `roots_len` bytes of the path. */
static void describe(struct process_info *process, struct span path, size_t roots_len,
		     struct arena *arena)
{
	struct container_info *container = &process->container;
	bool is_delegated = false;

	process->cgroup = arena_text(arena, path);
	for (struct span rest = path, parent = { 0 }; rest.len > 0;) {
		is_delegated = is_delegated || path.len - rest.len >= roots_len;
		const struct span step = span_cut(&rest, '/');
		const bool is_in_pod = container->pod;

		if (is_unit(step) && !is_delegated && !process->unit)
			process->unit = arena_text(arena, step);
		else if (is_unit(step) && span_starts(span_of(process->unit), "user@"))
			process->user_unit = arena_text(arena, step);
		if (!container->id) {
			find_pod(container, step, arena);
			find_container(container, step, parent, arena);
			if (is_delegated && (container->id || (container->pod && !is_in_pod)))
				container->delegated = flag_of(true);
		}
		is_delegated = is_delegated || container->id || is_in_pod || is_lxc(step) ||
			       (is_unit(step) && !(span_is(step, text_or(process->unit, "")) &&
						   is_runtime(process->unit)));
		parent = step;
	}
}

void workload_describe(struct process_info *process, struct span cgroup_path, struct arena *arena)
{
	describe(process, cgroup_path, SIZE_MAX, arena);
}

/* How many bytes at the end of the path lie beneath a cgroup in which a user can make others. */
static size_t measure_delegated(const struct cgroup_place *place)
{
	const struct span path = span_of(place->path);
	struct stat top, st;

	if (!place->mount || stat(place->mount, &top) != 0)
		return 0;
	for (struct span rest = span_from(path, 1); rest.len > 0;) {
		span_cut(&rest, '/');
		const struct span above = span_slice(path, 0, path.len - rest.len);
		/* In a user namespace, root's cgroups have another owner than 0. */
		if (stat(path_format("%s%.*s", place->mount, SPAN_ARG(above)).text, &st) == 0 &&
		    (st.st_uid != top.st_uid || st.st_mode & S_IWOTH ||
		     (st.st_mode & S_IWGRP && st.st_gid != top.st_gid)))
			return rest.len;
	}
	return 0;
}

static void survey_path(struct process_info *process, struct span path, struct arena *arena)
{
	SCOPED(cgroup) cgroup = { 0 };
	size_t delegated_len = 0;

	if (cgroup_open_path(&cgroup, path_format("%.*s", SPAN_ARG(path)).text, ERR_IGNORED))
		ARRAY_EACH(place, cgroup.places)
			delegated_len = MAX(delegated_len, measure_delegated(place));
	describe(process, path, path.len - delegated_len, arena);
}

void workload_survey(struct process_info *process, struct span membership, struct arena *arena)
{
	survey_path(process, cgroup_main_path(membership), arena);

	/* A runtime that knows only v1 leaves its containers in its own cgroup of v2. */
	while (is_runtime(process->unit) && !process->container.id && membership.len > 0) {
		struct process_info other = { 0 };
		survey_path(&other, cgroup_main_path(span_cut(&membership, '\n')), arena);
		if (other.container.id)
			process->container = other.container;
	}
}
