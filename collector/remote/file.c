#include "collector/remote/file.h"

/* Each fetch starts rclone, so a small read fetches extra, and a prefetched one much more. */
#define FETCH_MIN (64 * KIB)
#define FETCH_MAX (16 * MIB)
#define HELD_MAX (256 * MIB)
enum { ATTEMPTS = 3 };

void remote_file_release(struct remote_file *f)
{
	VEC_EACH(range, &f->ranges)
		buf_release(&range->bytes);
	VEC_RELEASE(&f->ranges);
}

bool remote_file_size(const struct remote *r, const char *name, uint64_t *out, struct err *e)
{
	const struct path path = remote_path(r, name);
	SCOPED(buf) text = { 0 };
	json_auto_t *status = NULL;

	if (!rclone_run(
		    r,
		    (struct rclone_call){ "lsjson --stat --no-modtime --no-mimetype", path.text },
		    64 * KIB, &text, e))
		return false;
	/* In a bucket, every name that is not a file's is a folder's. */
	return (json_parse(buf_span(&text), &status, e) &&
		json_is_false(json_at(status, "IsDir")) && json_get_count(status, "Size", out)) ||
	       err_set(e, ENOENT, "there is no such file");
}

static void make_room(struct remote_file *f, uint64_t bytes)
{
	VEC_EACH(range, &f->ranges)
		bytes += range->bytes.len;
	while (bytes > HELD_MAX && f->ranges.len > 0) {
		struct fetched *stalest = f->ranges.items;
		VEC_EACH(range, &f->ranges)
			stalest = range->used_at < stalest->used_at ? range : stalest;
		bytes -= stalest->bytes.len;
		buf_release(&stalest->bytes);
		*stalest = f->ranges.items[--f->ranges.len];
	}
}

static bool fetch(struct remote_file *f, uint64_t offset, uint64_t wanted, struct err *e)
{
	const bool is_prefetch = offset >= f->prefetch_start && offset < f->prefetch_end;
	uint64_t len = MAX(MAX(wanted, FETCH_MIN), is_prefetch ? f->prefetch_end - offset : 0);

	len = MIN(MIN(len, FETCH_MAX), f->size - offset);
	VEC_EACH(range, &f->ranges)
		len = range->offset > offset ? MIN(len, range->offset - offset) : len;
	make_room(f, len);
	char words[80];
	snprintf(words, sizeof words, "cat --offset %lu --count %lu", offset, len);
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		SCOPED(buf) bytes = { 0 };
		if (rclone_run(&f->remote,
			       (struct rclone_call){ words, f->path.text, .bytes = len }, len,
			       &bytes, e) &&
		    (bytes.len == len ||
		     err_set(e, EIO, "the remote sent less than it was asked for")) &&
		    VEC_PUSH(&f->ranges, e, (struct fetched){ offset, f->reads, TAKE(bytes) }))
			return true;
	}
	return false;
}

/* The cached bytes of the file from `offset` on; empty if there are none. */
static struct span held_at(struct remote_file *f, uint64_t offset)
{
	VEC_EACH(range, &f->ranges)
		if (offset >= range->offset && offset - range->offset < range->bytes.len) {
			range->used_at = ++f->reads;
			return span_from(buf_span(&range->bytes), offset - range->offset);
		}
	return (struct span){ 0 };
}

static bool read_remote(void *context, uint64_t offset, uint8_t *into, size_t len, struct err *e)
{
	struct remote_file *f = context;
	bool fine = offset + len <= f->size || err_set(e, ENODATA, "the file ends early");

	pthread_mutex_lock(&f->lock);
	for (size_t done = 0; fine && done < len;) {
		const struct span bytes = span_slice(held_at(f, offset + done), 0, len - done);
		if (bytes.len > 0)
			memcpy(into + done, bytes.data, bytes.len);
		else
			fine = fetch(f, offset + done, len - done, e);
		done += bytes.len;
	}
	pthread_mutex_unlock(&f->lock);
	return fine;
}

static void prefetch(void *context, uint64_t offset, uint64_t len)
{
	struct remote_file *f = context;

	pthread_mutex_lock(&f->lock);
	f->prefetch_start = offset;
	f->prefetch_end = add_capped(offset, len);
	pthread_mutex_unlock(&f->lock);
}

struct reader remote_file_reader(struct remote_file *f, const struct remote *r, const char *name,
				 uint64_t size)
{
	*f = (struct remote_file){ *r, remote_path(r, name), size, PTHREAD_MUTEX_INITIALIZER };
	return (struct reader){ read_remote, f, prefetch };
}

bool remote_file_open(struct remote_file *f, const struct remote *r, const char *name,
		      uint64_t size, struct bundle *b, struct err *e)
{
	return bundle_open_reader(b, remote_file_reader(f, r, name, size), size, e);
}
