#include "collector/remote/objects.h"

struct path remote_object_name(const char *bundle_name, const char *hash)
{
	return path_format("%.*s" OBJECTS_FOLDER "/%s%s",
			   (int)(path_name(bundle_name) - bundle_name), bundle_name, hash,
			   *hash ? OBJECT_SUFFIX : "");
}

void remote_objects_release(struct remote_objects *r)
{
	VEC_EACH(file, &r->files) {
		remote_file_release(*file);
		free(*file);
	}
	VEC_RELEASE(&r->files);
}

/* Nothing is fetched until it is read. */
static bool open_object(void *context, const struct object_entry *entry, struct reader *out,
			struct err *e)
{
	struct remote_objects *r = context;
	SCOPED_FREE struct remote_file *file = malloc(sizeof *file);

	// NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers
	if (!file || !VEC_PUSH(&r->files, e, file))
		return err_memory(e);
	*out = remote_file_reader(TAKE(file), &r->remote,
				  remote_object_name(r->bundle_name.text, entry->blake2b).text,
				  entry->size);
	out->prefetch(out->context, 0, entry->size);
	return true;
}

struct object_source remote_objects_source(struct remote_objects *r)
{
	return (struct object_source){ open_object, r };
}

bool remote_objects_check(const struct remote *r, const char *bundle_name,
			  const struct object_entries *entries, struct err *e)
{
	const struct path folder = remote_path(r, remote_object_name(bundle_name, "").text);
	SCOPED(buf) names = { 0 };

	if (entries->len > 0 &&
	    !rclone_run(r, (struct rclone_call){ "lsf --files-only", folder.text },
			REMOTE_NAMES_MAX, &names, e))
		return false;
	VEC_EACH(entry, entries)
		if (!span_has(buf_span(&names),
			      path_format("%s" OBJECT_SUFFIX "\n", entry->blake2b).text))
			return err_set(e, ENOENT, "its object %s has just been deleted",
				       entry->blake2b);
	return true;
}
