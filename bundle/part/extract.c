#include "bundle/part/extract.h"

#include "base/sys/io.h"
#include "base/sys/parallel.h"

/* What one thread takes at a time: enough that few blocks are hashed by two threads. */
#define TASK_BYTES (64 * MIB)
#define HOLE_SIZE (4 * KIB)

struct extraction {
	const struct part_file *file;
	int fd;
	uint64_t stored; /* a part that is cut short has less than the entry says */
};

/* The kernel serialises writes to one file, so each thread first allocates its blocks and pages. */
static bool write_run(int fd, uint64_t offset, struct span bytes, struct err *e)
{
	if (bytes.len >= 16 * HOLE_SIZE && fallocate(fd, 0, (off_t)offset, (off_t)bytes.len) == 0)
		readahead(fd, (off_t)offset, bytes.len);
	return io_write_at(fd, offset, bytes, e);
}

static bool write_with_holes(int fd, uint64_t offset, struct span bytes, struct err *e)
{
	size_t start = 0;
	for (size_t at = 0, len = 0; at < bytes.len; at += len) {
		const struct span page =
			span_slice(bytes, at, HOLE_SIZE - (offset + at) % HOLE_SIZE);
		len = page.len;
		if (!span_is_zero(page))
			continue;
		if (!write_run(fd, offset + start, span_slice(bytes, start, at - start), e))
			return false;
		start = at + len;
	}
	return write_run(fd, offset + start, span_from(bytes, start), e);
}

static bool extract_ranges(struct tasks *tasks, void *context, struct err *e)
{
	const struct extraction *x = context;
	const struct tar_entry *entry = &x->file->entry;
	SCOPED(part_view) view = part_view_of(x->file->part);
	for (uint64_t n = 0; tasks_take(tasks, &n);) {
		const uint64_t end = MIN((n + 1) * TASK_BYTES, x->stored);
		for (uint64_t at = n * TASK_BYTES; at < end;) {
			const struct extent *extent = VEC_FLOOR(&entry->extents, stored_at, at);
			struct span bytes = { 0 };
			if (!part_peek(&view, entry->data_offset + at, &bytes, e))
				return false;
			bytes = span_slice(bytes, 0,
					   MIN(end, extent->stored_at + extent->len) - at);
			if (!write_with_holes(x->fd, extent->offset + at - extent->stored_at, bytes,
					      e))
				return false;
			at += bytes.len;
		}
	}
	return true;
}

static void prefetch(const struct part_file *f)
{
	const struct seek_table *table = &f->part->table;
	const struct seek_frame *first = VEC_FLOOR(table, plain_offset, f->entry.data_offset);
	const struct seek_frame *last = VEC_FLOOR(table, plain_offset, f->entry.next_offset - 1);
	if (first && last)
		payload_prefetch(&f->part->payload, first->packed_offset,
				 last->packed_offset + last->packed_size);
}

bool part_file_extract(const struct part_file *f, int fd, struct err *e)
{
	const uint64_t left =
		subtract_capped(seek_table_plain_size(&f->part->table), f->entry.data_offset);
	struct extraction x = { f, fd, MIN(extents_total(&f->entry.extents), left) };
	if (ftruncate(fd, (off_t)f->entry.size) != 0)
		return err_errno(e, "cannot make a file of its size");
	prefetch(f);
	return parallel_run(divide_up(x.stored, TASK_BYTES), extract_ranges, &x, e);
}

bool part_file_stream(struct part_file *f, int fd, struct err *e)
{
	SCOPED(buf) piece = { 0 };
	prefetch(f);
	for (uint64_t at = 0; at < f->entry.size; at += piece.len) {
		buf_truncate(&piece, 0);
		if (!reader_add(part_file_reader(f), at, MIN(f->entry.size - at, MIB), &piece, e) ||
		    !io_write(fd, buf_span(&piece), e))
			return false;
	}
	return true;
}

bool part_survey(struct part *p, uint64_t *bytes, struct err *e)
{
	VEC_EACH(item, &p->items) {
		SCOPED(tar_entry) entry = { 0 };
		if (!part_stat(p, item, &entry, e))
			return false;
		const struct part_item *target =
			entry.type == TAR_HARD_LINK ? part_find(p, buf_text(&entry.link)) : NULL;
		if (entry.type == TAR_HARD_LINK && (!target || target >= item))
			return err_set(e, ERR_DAMAGED, "%s is a link to a file outside the part",
				       item->name);
		if (entry.type != TAR_FILE && entry.type != TAR_FOLDER && !target)
			return err_set(e, ERR_DAMAGED, "%s is a symbolic link, device or pipe",
				       item->name);
		VEC_EACH(x, &entry.extents)
			*bytes += round_up(x->offset % HOLE_SIZE + x->len, HOLE_SIZE);
	}
	return true;
}

/* Opens the folder that holds `name`, making it if need be, one step at a time. */
static bool open_parent(int root, const char *name, int *out, struct err *e)
{
	SCOPED_FD int dir = 0;
	struct span rest = span_of(name);
	span_cut_last(&rest, '/');
	if (!io_open(root, ".", O_PATH | O_DIRECTORY, &dir, e))
		return false;
	while (rest.len > 0) {
		const struct span step = span_cut(&rest, '/');
		const struct path folder = path_format("%.*s", SPAN_ARG(step));
		SCOPED_FD int parent = TAKE(dir);
		if (mkdirat(parent, folder.text, 0700) != 0 && errno != EEXIST)
			return err_errno(e, "cannot make the folder %s", folder.text);
		if (!io_open(parent, folder.text, O_PATH | O_DIRECTORY | O_NOFOLLOW, &dir, e))
			return false;
	}
	*out = TAKE(dir);
	return true;
}

static bool create_file(const struct part_file *f, int dir, const char *name, struct err *e)
{
	SCOPED_FD int fd = openat(dir, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
				  f->entry.executable ? 0700 : 0600);
	if (fd < 0)
		return err_errno(e, "cannot create it");
	if (!part_file_extract(f, fd, e))
		return false;
	/* gdb warns when the executable is newer than the core. */
	const struct timespec mtime = { .tv_sec = (time_t)f->entry.mtime_s };
	futimens(fd, (struct timespec[]){ mtime, mtime });
	return true;
}

static bool extract_item(struct part *p, const struct part_item *item, int root, struct err *e)
{
	SCOPED(part_file) f = { .part = p };
	SCOPED_FD int dir = 0;
	SCOPED_FD int target_dir = 0;
	const char *name = path_name(item->name);
	if (!part_stat(p, item, &f.entry, e) || !open_parent(root, item->name, &dir, e))
		return false;
	if (f.entry.type == TAR_FILE)
		return create_file(&f, dir, name, e);
	if (f.entry.type == TAR_FOLDER)
		return mkdirat(dir, name, 0700) == 0 || errno == EEXIST ||
		       err_errno(e, "cannot create it");
	const char *target = buf_text(&f.entry.link);
	if (!path_is_confined(span_of(target)))
		return err_set(e, ERR_DAMAGED, "it is a link to a file outside the part");
	return open_parent(root, target, &target_dir, e) &&
	       (linkat(target_dir, path_name(target), dir, name, 0) == 0 ||
		err_errno(e, "cannot link it"));
}

bool part_extract(struct part *p, int dir, struct err *e)
{
	VEC_EACH(item, &p->items)
		if (!extract_item(p, item, dir, e))
			return err_about(e, "%s", item->name);
	return true;
}
