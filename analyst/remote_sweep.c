#include "analyst/remote_sweep.h"

#include "analyst/remote_catalog.h"
#include "base/data/index.h"
#include "collector/remote/objects.h"
#include "collector/remote/upload.h"

static bool list_files(const struct remote *r, struct strings *out, struct err *e)
{
	SCOPED(buf) text = { 0 };

	if (!rclone_run(r, (struct rclone_call){ "lsf --recursive --files-only", r->where.text },
			REMOTE_NAMES_MAX, &text, e))
		return err_about(e, "%s", remote_shown(r, "").text);
	for (struct span rest = buf_span(&text); rest.len > 0;)
		if (!strings_add(out, span_cut(&rest, '\n'), e))
			return false;
	return true;
}

/* The name without that suffix; empty if it has another. */
static struct path without(const char *name, const char *suffix)
{
	struct span stem = span_of(name);

	return span_chop(&stem, suffix) ? path_format("%.*s", SPAN_ARG(stem)) : (struct path){ "" };
}

static bool is_object(const char *name)
{
	const struct path hash = without(path_name(name), OBJECT_SUFFIX);

	return text_equal(path_name(path_folder(name).text), OBJECTS_FOLDER) &&
	       strlen(hash.text) == HASH_HEX_LEN &&
	       span_only(span_of(hash.text), "0123456789abcdef");
}

/* Where a move is not one step, rclone deletes its target first. */
bool remote_recover(const struct remote *r, struct err *e)
{
	SCOPED(strings) files = { 0 };

	if (!list_files(r, &files, e))
		return false;
	VEC_EACH(file, &files) {
		const struct path bundle = without(*file, REPLACEMENT_SUFFIX);
		const struct path upload = without(*file, PARTIAL_SUFFIX);
		/* A partial upload may open with a retired key, or hold erased memory. If its
		 * ship is still running, that ship tries again. */
		if ((span_ends(span_of(upload.text), BUNDLE_SUFFIX) || is_object(upload.text)) &&
		    !remote_delete(r, *file, e) && e->code != ENOENT)
			return false;
		if (span_ends(span_of(bundle.text), BUNDLE_SUFFIX) &&
		    !(strings_have(&files, bundle.text) ? remote_delete(r, *file, e)
							: remote_move(r, *file, bundle.text, e)))
			return false;
	}
	return true;
}

/* With an empty hash, every object in the bundle's folder counts as needed. */
static bool add_needed(struct index *needed, const char *bundle, const char *hash, struct err *e)
{
	size_t at = 0;

	return index_add(needed, span_of(remote_object_name(bundle, hash).text), &at) ||
	       err_memory(e);
}

/* Lists the remote's files, and the objects that its bundles need. */
static bool take_census(const struct remote *r, struct index *needed, struct strings *files,
			struct err *e)
{
	SCOPED(listing) bundles = { 0 };

	/* The files come first, so a replacement that is moved meanwhile is in one of the lists. */
	if (!list_files(r, files, e) || !remote_list(r, 0, &bundles, e))
		return false;
	VEC_EACH(file, files)
		if (span_ends(span_of(*file), BUNDLE_SUFFIX REPLACEMENT_SUFFIX) &&
		    !add_needed(needed, *file, "", e))
			return false;
	VEC_EACH(entry, &bundles.entries) {
		if (entry->damaged && !add_needed(needed, entry->name, "", e))
			return false;
		VEC_EACH(hash, &entry->objects)
			if (!add_needed(needed, entry->name, *hash, e))
				return false;
	}
	return true;
}

static bool is_needed(const struct index *needed, const char *object)
{
	size_t at = 0;

	return index_find(needed, span_of(object), &at) ||
	       index_find(needed, SPAN(object, (size_t)(path_name(object) - object)), &at);
}

static bool has_objects(const struct strings *files)
{
	VEC_EACH(file, files)
		if (is_object(*file) || is_object(without(*file, SET_ASIDE_SUFFIX).text))
			return true;
	return false;
}

static bool set_aside(const struct remote *r, bool *has_any, struct err *e)
{
	SCOPED(index) needed = { 0 };
	SCOPED(strings) files = { 0 };

	if (!take_census(r, &needed, &files, e))
		return false;
	*has_any = has_objects(&files);
	VEC_EACH(file, &files)
		if (is_object(*file) && !is_needed(&needed, *file) &&
		    !remote_move(r, *file, path_format("%s" SET_ASIDE_SUFFIX, *file).text, e))
			return false;
	return true;
}

bool remote_sweep(const struct remote *r, struct err *e)
{
	SCOPED(index) needed = { 0 };
	SCOPED(strings) files = { 0 };
	bool has_any = false;

	if (!set_aside(r, &has_any, e) || (has_any && !take_census(r, &needed, &files, e)))
		return false;
	VEC_EACH(file, &files) {
		const struct path object = without(*file, SET_ASIDE_SUFFIX);
		if (is_object(object.text) &&
		    !(is_needed(&needed, object.text) && !strings_have(&files, object.text)
			      ? remote_move(r, *file, object.text, e)
			      : remote_delete(r, *file, e)))
			return false;
	}
	return true;
}
