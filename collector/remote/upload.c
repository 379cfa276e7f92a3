#include "collector/remote/upload.h"

#include "collector/remote/file.h"

#define PARTIAL_SUFFIX ".partial"

enum copy_state {
	COPY_ABSENT,
	COPY_BEGUN, /* a prefix of our file: an upload that was cut off */
	COPY_WHOLE,
	COPY_OTHER,
};

static bool fail_as_unreachable(struct err *e)
{
	e->code = e->code == ERR_USAGE ? ERR_USAGE : EHOSTDOWN;
	return false;
}

bool remote_is_atomic(const struct remote *r, bool *out, struct err *e)
{
	SCOPED(buf) text = { 0 };
	json_auto_t *about = NULL;

	if (!rclone_run(r, (struct rclone_call){ "backend features", r->where.text }, MIB, &text,
			e))
		return fail_as_unreachable(e);
	*out = json_parse(buf_span(&text), &about, ERR_IGNORED) &&
	       json_is_true(json_at(about, "Features/BucketBased"));
	return true;
}

static bool compare(const struct upload *u, uint64_t remote_size, enum copy_state *out,
		    struct err *e)
{
	const struct path path = remote_path(u->remote, u->name);
	SCOPED(rclone) cat = { 0 };
	uint8_t theirs[64 * KIB], ours[sizeof theirs];
	int fd = u->fd;
	uint64_t at = 0;

	*out = COPY_OTHER;
	if (!rclone_start(&cat, u->remote,
			  (struct rclone_call){ "cat", path.text, .bytes = remote_size }, e))
		return false;
	for (size_t got = sizeof theirs; got == sizeof theirs; at += got) {
		if (!io_read(cat.child.socket, theirs, sizeof theirs, cat.deadline, &got, e))
			return false;
		if (at + got > u->size)
			return true;
		if (!reader_read(reader_of_fd(&fd), at, ours, got, e))
			return false;
		if (!span_equal(SPAN(theirs, got), SPAN(ours, got)))
			return true;
	}
	*out = at == u->size ? COPY_WHOLE : COPY_BEGUN;
	return rclone_finish(&cat, e) &&
	       (at == remote_size ||
		err_set(e, EIO, "its copy has %lu bytes, where %lu were due", at, remote_size));
}

/*
 * Whether the remote has this bundle as it was before its memory part expired here. That happens
 * after an upload that finished, but was never marked as shipped.
 */
static bool is_earlier_state(const struct upload *u, uint64_t remote_size)
{
	SCOPED(remote_file) file = { 0 };
	SCOPED(bundle) theirs = { 0 };
	SCOPED(bundle) ours = { 0 };
	int fd = u->fd;
	bool is_same =
		bundle_open_reader(&ours, reader_of_fd(&fd), u->size, ERR_IGNORED) &&
		remote_file_open(&file, u->remote, u->name, remote_size, &theirs, ERR_IGNORED) &&
		theirs.custody.len == 0 &&
		span_equal(buf_span(&ours.label.text), buf_span(&theirs.label.text));

	for (enum part_id id = 0; is_same && id < PART_COUNT; id++)
		is_same = !bundle_part_entry(&theirs, id) ||
			  bundle_verify_part(&theirs, id, ERR_IGNORED);
	return is_same;
}

static bool send_file(const struct upload *u, enum copy_state there, struct err *e)
{
	/* One stream, so that what a kill leaves is the start of the file. */
	static const char copy[] = "copyto --copy-links --multi-thread-streams 0";
	const char *overwrite_flag = there == COPY_ABSENT ? "--ignore-existing" : "--ignore-times";
	const struct path path = remote_path(u->remote, u->name);
	const struct path first =
		path_format("%s%s", path.text, u->is_atomic ? "" : PARTIAL_SUFFIX);
	const struct phrase moving = phrase_format("moveto %s", overwrite_flag);
	char copying[80];
	SCOPED(buf) output = { 0 };

	snprintf(copying, sizeof copying, "%s %s", copy,
		 u->is_atomic ? overwrite_flag : "--ignore-times");
	return rclone_run(u->remote,
			  (struct rclone_call){ copying, "/dev/stdin", first.text, u->fd, u->size },
			  MIB, &output, e) &&
	       (u->is_atomic || rclone_run(u->remote,
					   (struct rclone_call){ moving.text, first.text, path.text,
								 .bytes = u->size },
					   MIB, &output, e));
}

bool upload_bundle(const struct upload *u, struct err *e)
{
	enum copy_state there = COPY_ABSENT;
	uint64_t remote_size = 0;

	const bool exists = remote_file_size(u->remote, u->name, &remote_size, e);
	if (!exists && e->code != ENOENT)
		return fail_as_unreachable(e);
	if (exists && !compare(u, remote_size, &there, e))
		return false;
	if (there == COPY_OTHER)
		return is_earlier_state(u, remote_size) ||
		       err_set(e, EEXIST,
			       "the remote has something else of that name, which we never "
			       "replace; move that away");
	return there == COPY_WHOLE ||
	       (send_file(u, there, e) && compare(u, u->size, &there, e) &&
		(there == COPY_WHOLE || err_set(e, EIO, "its copy reads back as something else")));
}
