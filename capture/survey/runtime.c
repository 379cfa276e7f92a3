#include "capture/survey/runtime.h"

#include "base/sys/io.h"

#define STATE_MAX (8 * MIB)
#define CONTAINERD_TASKS "containerd/io.containerd.runtime.v2.task/k8s.io"

/* Only root can write these. They hold the container's environment too, so none is copied whole. */
static const struct state_file {
	const char *folder, *name;
} state_files[] = {
	{ "/run/" CONTAINERD_TASKS, "config.json" },
	{ "/run/k3s/" CONTAINERD_TASKS, "config.json" },
	{ "/run/containers/storage/overlay-containers", "userdata/config.json" },
	{ "/var/lib/docker/containers", "config.v2.json" },
	{ "/run/crun", "config.json" },
};

/* containerd's names for each, then CRI-O's and Docker's. */
static const struct fact {
	const char *key, *path;
} facts[] = {
	{ "name", "annotations/io.kubernetes.cri.container-name" },
	{ "name", "annotations/io.kubernetes.container.name" },
	{ "name", "Config/Labels/io.kubernetes.container.name" },
	{ "name", "Name" },
	{ "pod_name", "annotations/io.kubernetes.cri.sandbox-name" },
	{ "pod_name", "annotations/io.kubernetes.pod.name" },
	{ "pod_name", "Config/Labels/io.kubernetes.pod.name" },
	{ "namespace", "annotations/io.kubernetes.cri.sandbox-namespace" },
	{ "namespace", "annotations/io.kubernetes.pod.namespace" },
	{ "namespace", "Config/Labels/io.kubernetes.pod.namespace" },
	{ "image", "annotations/io.kubernetes.cri.image-name" },
	{ "image", "annotations/io.kubernetes.cri-o.ImageName" },
	{ "image", "Config/Image" },
};

static json_t *read_state(const char *id)
{
	json_t *state = NULL;

	ARRAY_EACH(file, state_files) {
		SCOPED(buf) text = { 0 };
		if (io_read_file(AT_FDCWD,
				 path_format("%s/%s/%s", file->folder, id, file->name).text,
				 STATE_MAX, &text, ERR_IGNORED) &&
		    json_parse(buf_span(&text), &state, ERR_IGNORED))
			break;
	}
	return state;
}

void runtime_describe(json_t *process)
{
	json_t *container = json_at(process, "container");

	/* In a user's own cgroups, anyone can take the id of another's container. */
	if (!json_text(container, "id") ||
	    span_starts(span_of(json_text(process, "unit")), "user@"))
		return;
	json_auto_t *state = read_state(json_text(container, "id"));
	ARRAY_EACH(fact, facts) {
		struct span text = span_slice(span_of(json_text(state, fact->path)), 0, KIB);
		span_skip(&text, "/"); /* as Docker begins a name */
		if (text.len > 0 && !json_at(container, fact->key))
			json_put_span(container, fact->key, text);
	}
}
