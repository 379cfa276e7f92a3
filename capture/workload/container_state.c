#include "capture/workload/container_state.h"

#include "base/sys/io.h"

#define STATE_MAX (8 * MIB)
#define CONTAINERD_TASKS "containerd/io.containerd.runtime.v2.task/k8s.io"

static const char *const keys[] = { "name", "pod_name", "namespace", "image" };

/* Where a runtime keeps each of those. A pod can write another runtime's annotations itself. */
typedef const char *const dialect[ARRAY_LEN(keys)];
static dialect containerd = { "annotations/io.kubernetes.cri.container-name",
			      "annotations/io.kubernetes.cri.sandbox-name",
			      "annotations/io.kubernetes.cri.sandbox-namespace",
			      "annotations/io.kubernetes.cri.image-name" };
static dialect cri_o = { "annotations/io.kubernetes.container.name",
			 "annotations/io.kubernetes.pod.name",
			 "annotations/io.kubernetes.pod.namespace",
			 "annotations/io.kubernetes.cri-o.ImageName" };
static dialect docker = { "Name", "Config/Labels/io.kubernetes.pod.name",
			  "Config/Labels/io.kubernetes.pod.namespace", "Config/Image" };

/* Only root can write these. They hold the container's environment too, so none is copied whole. */
static const struct state_file {
	const char *folder, *name;
	const char *const *paths;
} state_files[] = {
	{ "/run/" CONTAINERD_TASKS, "config.json", containerd },
	{ "/run/k3s/" CONTAINERD_TASKS, "config.json", containerd },
	{ "/run/containers/storage/overlay-containers", "userdata/config.json", cri_o },
	{ "/var/lib/docker/containers", "config.v2.json", docker },
};

static bool describe_from(json_t *container, const struct state_file *file)
{
	const struct path path =
		path_format("%s/%s/%s", file->folder, json_text(container, "id"), file->name);
	SCOPED(buf) text = { 0 };
	json_auto_t *state = NULL;

	if (!io_read_file(AT_FDCWD, path.text, STATE_MAX, &text, ERR_IGNORED) ||
	    !json_parse(buf_span(&text), &state, ERR_IGNORED))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
		struct span name = span_slice(span_of(json_text(state, file->paths[i])), 0, KIB);
		span_skip(&name, "/"); /* as Docker begins a name */
		if (name.len > 0)
			json_put_span(container, keys[i], name);
	}
	return true;
}

void container_state_describe(json_t *process)
{
	json_t *container = json_at(process, "container");

	/* In a user's own cgroups, anyone can take the id of another's container. */
	if (!json_text(container, "id") ||
	    span_starts(span_of(json_text(process, "unit")), "user@"))
		return;
	ARRAY_EACH(file, state_files)
		if (describe_from(container, file))
			return;
}
