#include "capture/workload/container_state.h"

#include "base/data/json.h"
#include "base/sys/io.h"
#include "capture/workload/workload.h"

#define STATE_MAX (8 * MIB)
#define CONTAINERD_TASKS "containerd/io.containerd.runtime.v2.task/k8s.io"

/*
 * The paths of a container's names in a runtime's state file. Each runtime's own keys are read and
 * no others, since a pod can write another runtime's annotations itself.
 */
struct name_paths {
	const char *name, *pod_name, *namespace, *image;
};
static const struct name_paths containerd = { "annotations/io.kubernetes.cri.container-name",
					      "annotations/io.kubernetes.cri.sandbox-name",
					      "annotations/io.kubernetes.cri.sandbox-namespace",
					      "annotations/io.kubernetes.cri.image-name" };
static const struct name_paths cri_o = { "annotations/io.kubernetes.container.name",
					 "annotations/io.kubernetes.pod.name",
					 "annotations/io.kubernetes.pod.namespace",
					 "annotations/io.kubernetes.cri-o.ImageName" };
static const struct name_paths docker = { "Name", "Config/Labels/io.kubernetes.pod.name",
					  "Config/Labels/io.kubernetes.pod.namespace",
					  "Config/Image" };

/* Only root can write these. They hold the container's environment too, so none is copied whole. */
static const struct state_file {
	const char *folder, *name;
	const struct name_paths *paths;
} state_files[] = {
	{ "/run/" CONTAINERD_TASKS, "config.json", &containerd },
	{ "/run/k3s/" CONTAINERD_TASKS, "config.json", &containerd },
	{ "/run/containers/storage/overlay-containers", "userdata/config.json", &cri_o },
	{ "/var/lib/docker/containers", "config.v2.json", &docker },
};

static const char *name_at(const json_t *state, const char *path, struct arena *arena)
{
	struct span name = span_slice(span_of(json_text(state, path)), 0, KIB);

	span_skip(&name, "/"); /* Docker begins a name with one */
	return arena_text(arena, name);
}

static bool describe_from(struct container_info *container, const struct state_file *file,
			  struct arena *arena)
{
	const struct path path = path_format("%s/%s/%s", file->folder, container->id, file->name);
	SCOPED(buf) text = { 0 };
	json_auto_t *state = NULL;

	if (!io_read_file(AT_FDCWD, path.text, STATE_MAX, &text, ERR_IGNORED) ||
	    !json_parse(buf_span(&text), &state, ERR_IGNORED))
		return false;
	container->name = name_at(state, file->paths->name, arena);
	container->pod_name = name_at(state, file->paths->pod_name, arena);
	container->namespace = name_at(state, file->paths->namespace, arena);
	container->image = name_at(state, file->paths->image, arena);
	return true;
}

void container_state_describe(struct process_info *process, struct arena *arena)
{
	/* In a user's own cgroups, anyone can take the id of another's container. */
	if (!process->container.id || workload_is_users_own(process))
		return;
	ARRAY_EACH(file, state_files)
		if (describe_from(&process->container, file, arena))
			return;
}
