#include "collector/remote/upload.h"

#include "collector/remote/objects.h"

#define BUCKET_FLAGS "--s3-no-check-bucket --gcs-no-check-bucket"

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

static bool read_and_compare(const struct upload *u, uint64_t remote_size, enum copy_state *out,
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
		progress_add(u->progress, got);
	}
	*out = at == u->size ? COPY_WHOLE : COPY_BEGUN;
	return rclone_finish(&cat, e) &&
	       (at == remote_size ||
		err_set(e, EIO, "its copy has %lu bytes, where %lu were due", at, remote_size));
}

static bool compare(const struct upload *u, uint64_t remote_size, enum copy_state *out,
		    struct err *e)
{
	progress_begin(u->progress, "reading it back", remote_size);
	const bool is_compared = read_and_compare(u, remote_size, out, e);
	progress_end(u->progress);
	return is_compared;
}

/* The header of a part says who can read it. */
static bool has_same_header(const struct bundle *a, const struct bundle *b, enum part_id id)
{
	return text_equal(bundle_part_entry(a, id)->header_blake2b,
			  bundle_part_entry(b, id)->header_blake2b);
}

static bool begins_custody_of(const struct bundle *earlier, const struct bundle *later)
{
	const size_t steps = earlier->custody.len;

	return steps <= later->custody.len &&
	       (steps == 0 || span_equal(buf_span(&bundle_latest(earlier)->text),
					 buf_span(&later->custody.items[steps - 1].text)));
}

static bool has_same_readers(const struct bundle *a, const struct bundle *b, enum part_id id)
{
	const struct texts *ours = &bundle_part_entry(a, id)->readers;
	const struct texts *theirs = &bundle_part_entry(b, id)->readers;

	VEC_EACH(key, ours)
		if (!texts_have(theirs, *key))
			return false;
	return ours->len == theirs->len;
}

static bool check_headers(const struct bundle *ours, const struct bundle *theirs, struct err *e)
{
	for (enum part_id id = 0; id < PART_COUNT; id++)
		if (bundle_part_entry(ours, id) &&
		    !(bundle_part_entry(theirs, id) && has_same_header(ours, theirs, id)))
			return err_set(e, EEXIST,
				       "the remote has a copy of this bundle with other readers or "
				       "fewer parts, which we never replace; move that away");
	return true;
}

/* A store and a remote are rekeyed one after the other, and each copy then has keys of its own. */
static bool check_rekeyed(const struct bundle *ours, const struct bundle *theirs, struct err *e)
{
	bool is_same = bundle_has_step(theirs, CUSTODY_REKEY);

	for (enum part_id id = 0; id < PART_COUNT; id++)
		if (bundle_part_entry(ours, id))
			is_same = is_same && (bundle_part_entry(theirs, id)
						      ? has_same_readers(ours, theirs, id)
						      : id == PART_MEMORY);
	return is_same ||
	       err_set(e, EEXIST,
		       "it has been rekeyed here, and the remote's copy has other readers; "
		       "run the same 'inquest rekey' with --from");
}

/*
 * Succeeds if the remote has this bundle as it was before its memory part expired here. That
 * happens after an upload that finished, but was never marked as shipped.
 */
static bool check_earlier_state(const struct upload *u, uint64_t remote_size, struct err *e)
{
	SCOPED(remote_file) file = { 0 };
	SCOPED(remote_objects) objects = { *u->remote, path_format("%s", u->name) };
	SCOPED(bundle) theirs = { .objects = remote_objects_source(&objects) };
	SCOPED(bundle) ours = { 0 };
	int fd = u->fd;
	bool is_same =
		bundle_open_reader(&ours, reader_of_fd(&fd), u->size, ERR_IGNORED) &&
		remote_file_open(&file, u->remote, u->name, remote_size, &theirs, ERR_IGNORED) &&
		span_equal(buf_span(&ours.label.text), buf_span(&theirs.label.text));
	const bool is_rekeyed = bundle_has_step(&ours, CUSTODY_REKEY);

	if (is_same && !(is_rekeyed ? check_rekeyed : check_headers)(&ours, &theirs, e))
		return false;
	is_same = is_same && (is_rekeyed || begins_custody_of(&theirs, &ours));
	for (enum part_id id = 0; is_same && id < PART_COUNT; id++)
		is_same = !bundle_part_entry(&theirs, id) ||
			  bundle_verify_part(&theirs, id, ERR_IGNORED);
	return is_same || err_set(e, EEXIST,
				  "the remote has something else of that name, which we never "
				  "replace; move that away");
}

static bool run_quietly(const struct remote *r, struct rclone_call call, struct err *e)
{
	SCOPED(buf) output = { 0 };

	return rclone_run(r, call, MIB, &output, e);
}

static bool copy_to(const struct upload *u, const char *path, const char *flags, struct err *e)
{
	/* One stream, so that what a kill leaves is the start of the file. */
	static const char copy[] = "copyto --copy-links --multi-thread-streams 0";
	SCOPED(buf) words = { 0 };

	buf_printf(&words, "%s %s", copy, flags);
	const struct rclone_call call = { buf_text(&words), "/dev/stdin", path, u->fd,
					  u->size,	    u->progress };
	progress_begin(u->progress, "shipping", u->size);
	const bool is_copied = buf_check(&words, e) && run_quietly(u->remote, call, e);
	progress_end(u->progress);
	return is_copied;
}

/*
 * Left to itself, rclone tries to create the bucket before each upload, and gives up if the
 * credentials do not allow that. So we create the bucket only when an upload has failed.
 */
static bool send_to_bucket(const struct upload *u, const char *path, const char *overwrite_flag,
			   struct err *e)
{
	char flags[80];

	snprintf(flags, sizeof flags, "%s " BUCKET_FLAGS, overwrite_flag);
	return copy_to(u, path, flags, e) ||
	       (run_quietly(u->remote, (struct rclone_call){ "mkdir", u->remote->where.text },
			    ERR_IGNORED) &&
		copy_to(u, path, flags, e));
}

static bool send_file(const struct upload *u, enum copy_state there, struct err *e)
{
	const char *overwrite_flag = there == COPY_ABSENT ? "--ignore-existing" : "--ignore-times";
	const struct path path = remote_path(u->remote, u->name);
	const struct path partial = path_format("%s" PARTIAL_SUFFIX, path.text);
	const struct phrase moving = phrase_format("moveto %s", overwrite_flag);

	if (u->is_atomic)
		return send_to_bucket(u, path.text, overwrite_flag, e);
	return copy_to(u, partial.text, "--ignore-times", e) &&
	       run_quietly(u->remote,
			   (struct rclone_call){ moving.text, partial.text, path.text,
						 .bytes = u->size },
			   e);
}

static bool examine(const struct upload *u, enum copy_state *there, uint64_t *remote_size,
		    struct err *e)
{
	*there = COPY_ABSENT;
	if (remote_file_size(u->remote, u->name, remote_size, e))
		return compare(u, *remote_size, there, e);
	return e->code == ENOENT || fail_as_unreachable(e);
}

static bool read_back(const struct upload *u, struct err *e)
{
	enum copy_state there = COPY_ABSENT;

	return compare(u, u->size, &there, e) &&
	       (there == COPY_WHOLE || err_set(e, EIO, "its copy reads back as something else"));
}

static bool ensure_objects(const struct upload *u, struct err *e)
{
	return !u->ensure_objects || u->ensure_objects(u->context, e);
}

bool upload_bundle(const struct upload *u, struct err *e)
{
	enum copy_state there = COPY_ABSENT;
	uint64_t remote_size = 0;

	if (!examine(u, &there, &remote_size, e))
		return false;
	if (there == COPY_OTHER)
		return check_earlier_state(u, remote_size, e);
	return ensure_objects(u, e) &&
	       (there == COPY_WHOLE ||
		(send_file(u, there, e) && read_back(u, e) && ensure_objects(u, e)));
}

bool upload_object(const struct upload *u, bool *was_wrong, struct err *e)
{
	enum copy_state there = COPY_ABSENT;
	uint64_t remote_size = 0;

	if (!examine(u, &there, &remote_size, e))
		return false;
	*was_wrong = there == COPY_OTHER || there == COPY_BEGUN;
	return there == COPY_WHOLE || (send_file(u, there, e) && read_back(u, e));
}

bool upload_over(const struct upload *u, struct err *e)
{
	return copy_to(u, remote_path(u->remote, u->name).text, "--ignore-times " BUCKET_FLAGS,
		       e) &&
	       read_back(u, e);
}

bool remote_move(const struct remote *r, const char *from, const char *to, struct err *e)
{
	return run_quietly(r,
			   (struct rclone_call){ "moveto --ignore-times " BUCKET_FLAGS,
						 remote_path(r, from).text,
						 remote_path(r, to).text },
			   e);
}

bool remote_delete(const struct remote *r, const char *name, struct err *e)
{
	return run_quietly(r, (struct rclone_call){ "deletefile", remote_path(r, name).text }, e);
}
