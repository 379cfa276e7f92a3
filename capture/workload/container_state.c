#include "capture/workload/container_state.h"

#include "base/sys/io.h"
#include "capture/workload/json_pick.h"

#define STATE_MAX (256 * MIB)
#define MOUNTS_MAX (64 * MIB)
#define PODMAN_LIST_MAX (16 * MIB)
#define CONTAINERS_STORAGE "/var/lib/containers/storage/overlay-containers"
#define CONTAINERD_TASKS "/io.containerd.runtime.v2.task/k8s.io"

enum name_id { NAME_CONTAINER, NAME_POD, NAME_NAMESPACE, NAME_IMAGE, NAME_COUNT };

/*
 * A runtime's state file, in the folder that has the container's id for a name, and the paths of
 * the names in it. Each runtime's own keys are read and no others, since a pod can write another
 * runtime's annotations itself. The file holds the container's environment too, so is not copied.
 */
struct state_format {
	const char *file;
	const char *paths[NAME_COUNT];
};

static const struct state_format containerd = {
	"config.json",
	{ [NAME_CONTAINER] = "annotations/io.kubernetes.cri.container-name",
	  [NAME_POD] = "annotations/io.kubernetes.cri.sandbox-name",
	  [NAME_NAMESPACE] = "annotations/io.kubernetes.cri.sandbox-namespace",
	  [NAME_IMAGE] = "annotations/io.kubernetes.cri.image-name" },
};
static const struct state_format cri_o = {
	"userdata/config.json",
	{ [NAME_CONTAINER] = "annotations/io.kubernetes.container.name",
	  [NAME_POD] = "annotations/io.kubernetes.pod.name",
	  [NAME_NAMESPACE] = "annotations/io.kubernetes.pod.namespace",
	  [NAME_IMAGE] = "annotations/io.kubernetes.cri-o.ImageName" },
};
static const struct state_format docker = {
	"config.v2.json",
	{ [NAME_CONTAINER] = "Name",
	  [NAME_POD] = "Config/Labels/io.kubernetes.pod.name",
	  [NAME_NAMESPACE] = "Config/Labels/io.kubernetes.pod.namespace",
	  [NAME_IMAGE] = "Config/Image" },
};

/* Only root can write these. */
static const struct usual_folder {
	const char *path;
	const struct state_format *format;
} usual_folders[] = {
	{ "/run/containerd" CONTAINERD_TASKS, &containerd },
	{ "/run/k3s/containerd" CONTAINERD_TASKS, &containerd }, /* RKE2's too */
	{ "/run/k0s/containerd" CONTAINERD_TASKS, &containerd },
	{ "/var/snap/microk8s/common/run/containerd" CONTAINERD_TASKS, &containerd },
	{ "/run/containers/storage/overlay-containers", &cri_o },
	{ CONTAINERS_STORAGE, &cri_o },
	{ "/var/lib/docker/containers", &docker },
	{ "/var/snap/docker/common/var-lib-docker/containers", &docker },
};

static const char *const docker_configs[] = { "/etc/docker/daemon.json",
					      "/var/snap/docker/current/config/daemon.json" };

struct search {
	struct container_info *container;
	struct arena *arena;
	struct err failure; /* of the last file that was there, but of no use */
};

static bool pick_from_file(const char *path, struct json_pick *picks, size_t count,
			   struct arena *arena, struct err *e)
{
	SCOPED_FD int fd = 0;
	struct file_id id;

	if (!io_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK, &fd, e) || !io_identify(fd, "", &id, e))
		return false;
	if (!S_ISREG(id.mode) || id.size > STATE_MAX)
		return err_set(e, EFBIG, "%s is too large, or is not a regular file", path);
	FILE *file = fdopen(fd, "r");
	if (!file)
		return err_errno(e, "cannot read %s", path);
	fd = 0; /* the stream owns it now */
	const bool is_read = json_pick(file, picks, count, arena, e);
	fclose(file);
	return is_read || err_about(e, "%s", path);
}

static const char *name_of(const struct json_pick *pick, struct arena *arena)
{
	struct span name = span_of(pick->text);

	span_skip(&name, "/"); /* Docker begins a name with one */
	return arena_text(arena, name);
}

static bool try_folder(struct search *s, const char *folder, const struct state_format *format)
{
	const struct path path = path_format("%s/%s/%s", folder, s->container->id, format->file);
	struct json_pick names[NAME_COUNT];
	struct err e;

	for (enum name_id id = 0; id < NAME_COUNT; id++)
		names[id] = (struct json_pick){ .path = format->paths[id] };
	if (!pick_from_file(path.text, names, NAME_COUNT, s->arena, &e)) {
		if (e.code != ENOENT)
			s->failure = e;
		return false;
	}
	s->container->name = name_of(&names[NAME_CONTAINER], s->arena);
	s->container->pod_name = name_of(&names[NAME_POD], s->arena);
	s->container->namespace = name_of(&names[NAME_NAMESPACE], s->arena);
	s->container->image = name_of(&names[NAME_IMAGE], s->arena);
	return true;
}

static bool try_usual_folders(struct search *s)
{
	ARRAY_EACH(folder, usual_folders)
		if (try_folder(s, folder->path, folder->format))
			return true;
	return false;
}

static bool try_moved_docker(struct search *s)
{
	ARRAY_EACH(config, docker_configs) {
		struct json_pick root = { .path = "data-root" };
		if (pick_from_file(*config, &root, 1, s->arena, ERR_IGNORED) &&
		    span_starts(span_of(root.text), "/") &&
		    try_folder(s, path_format("%s/containers", root.text).text, &docker))
			return true;
	}
	return false;
}

/* An entry's metadata is JSON in a string. */
static bool try_podman_list(struct search *s, const char *path)
{
	SCOPED(buf) file = { 0 };

	if (!io_read_file(AT_FDCWD, path, PODMAN_LIST_MAX, &file, ERR_IGNORED) || file.len == 0)
		return false;
	json_auto_t *list = json_loadb((const char *)file.data, file.len, 0, NULL);
	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *id = NULL, *name = NULL, *metadata = NULL;
		if (json_unpack(json_array_get(list, i), "{s:s, s:[s], s:s}", "id", &id, "names",
				&name, "metadata", &metadata) != 0 ||
		    strcmp(id, s->container->id) != 0)
			continue;
		json_auto_t *details = json_loads(metadata, 0, NULL);
		s->container->name = arena_text(s->arena, span_of(name));
		s->container->image = arena_text(
			s->arena,
			span_of(json_string_value(json_object_get(details, "image-name"))));
		return true;
	}
	return false;
}

/* podman keeps the names of all its containers in lists; those run with --rm are volatile. */
static bool try_podman(struct search *s)
{
	return span_is(span_of(s->container->runtime), "podman") &&
	       (try_podman_list(s, CONTAINERS_STORAGE "/containers.json") ||
		try_podman_list(s, CONTAINERS_STORAGE "/volatile-containers.json"));
}

/*
 * containerd mounts a container's root beside its state file. Only an overlay counts, since any
 * user can mount FUSE on a folder of the same name.
 */
static bool try_moved_containerd(struct search *s)
{
	const struct path root = path_format("/%s/rootfs", s->container->id);
	SCOPED(buf) mounts = { 0 };

	ignore_result(
		io_read_file(AT_FDCWD, "/proc/self/mounts", MOUNTS_MAX, &mounts, ERR_IGNORED));
	for (struct span rest = buf_span(&mounts); rest.len > 0;) {
		struct span line = span_cut(&rest, '\n');
		span_cut(&line, ' ');
		struct span folder = span_cut(&line, ' ');
		if (span_starts(line, "overlay ") && span_chop(&folder, root.text) &&
		    span_ends(folder, CONTAINERD_TASKS))
			return try_folder(s, path_format("%.*s", SPAN_ARG(folder)).text,
					  &containerd);
	}
	return false;
}

void container_state_describe(struct process_info *process, struct arena *arena)
{
	struct container_info *container = &process->container;
	struct search s = { container, arena,
			    .failure = { ENOENT, "its runtime's state file was not found" } };

	/* In a delegated cgroup, anyone can take the id of another's container. */
	if (!container->id || container->delegated.value)
		return;
	if (!try_podman(&s) && !try_usual_folders(&s) && !try_moved_docker(&s) &&
	    !try_moved_containerd(&s))
		container->why_unnamed =
			text_or(arena_text(arena, span_of(s.failure.text)), "out of memory");
	else if (container->pod && (!container->namespace || !container->pod_name))
		container->why_unnamed = "its runtime's state file does not name the pod";
}
