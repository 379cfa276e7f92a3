#include "bundle/container.h"

#include "base/data/units.h"
#include "base/sys/io.h"
#include "bundle/tar.h"

/* A pax header, its one record, and the member's own header. */
enum { FIXED_HEADER_SIZE = 3 * TAR_BLOCK };
/* tar pads an archive with zeros to its blocking factor. */
#define TRAILER_MAX MIB

void container_release(struct container *c)
{
	VEC_EACH(m, &c->members)
		free(m->name);
	VEC_RELEASE(&c->members);
}

const struct member *container_find(const struct container *c, const char *name)
{
	VEC_EACH(m, &c->members)
		if (strcmp(m->name, name) == 0)
			return m;
	return NULL;
}

static bool add_member(struct container *c, struct tar_entry *entry, struct err *e)
{
	while (span_starts(buf_span(&entry->name), "./"))
		buf_drop_front(&entry->name, strlen("./"));
	const char *name = buf_text(&entry->name);
	if (entry->type == TAR_FOLDER) /* as stock tar adds when it packs a bundle again */
		return true;
	if (entry->type != TAR_FILE || extents_total(&entry->extents) != entry->size)
		return err_set(e, ERR_DAMAGED, "its member %s is not a plain file", name);
	/* Such a name could stand for another member when stock tar extracts it. */
	if (!path_is_confined(span_of(name)))
		return err_set(e, ERR_DAMAGED, "its member '%s' leads outside its folder", name);
	if (container_find(c, name))
		return err_set(e, ERR_DAMAGED, "it has two members named %s", name);
	if (!VEC_PUSH(&c->members, e,
		      (struct member){ (char *)entry->name.data, entry->data_offset, entry->size }))
		return false;
	entry->name = (struct buf){ 0 };
	return true;
}

static bool check_trailer(struct reader file, uint64_t offset, uint64_t size, struct err *e)
{
	SCOPED(buf) rest = { 0 };
	if (size - offset < TAR_END_SIZE || size % TAR_BLOCK != 0)
		return err_set(e, ERR_DAMAGED, "its end marker is cut short, or has data after it");
	if (!reader_add(file, offset, MIN(size - offset, TRAILER_MAX), &rest, e))
		return false;
	return (rest.len == size - offset && span_is_zero(buf_span(&rest))) ||
	       err_set(e, ERR_DAMAGED, "it has data after its end marker");
}

bool container_open(struct container *c, struct reader file, uint64_t size, struct err *e)
{
	c->file = file;
	uint64_t offset = 0;
	for (size_t count = 0; count <= MEMBERS_MAX; count++) {
		SCOPED(tar_entry) entry = { 0 };
		if (!tar_parse(file, size, offset, &entry, e))
			return false;
		if (entry.name.len == 0)
			return check_trailer(file, offset, size, e);
		if (!add_member(c, &entry, e))
			return false;
		offset = entry.next_offset;
	}
	return err_set(e, ERR_DAMAGED, "it has more than the limit of %d members", MEMBERS_MAX);
}

bool container_read(const struct container *c, const char *name, uint64_t limit, struct buf *out,
		    struct err *e)
{
	const struct member *m = container_find(c, name);
	if (!m)
		return err_set(e, ERR_DAMAGED, "%s is missing", name);
	if (m->size > limit)
		return err_set(e, ERR_DAMAGED, "%s is larger than the limit of %s", name,
			       size_phrase(limit).text);
	return reader_add(c->file, m->offset, m->size, out, e) ||
	       (e->code == ENODATA && err_set(e, ERR_DAMAGED, "%s is cut short", name));
}

static bool write_at(struct container_writer *w, uint64_t offset, const struct buf *bytes,
		     struct err *e)
{
	return buf_check(bytes, e) && sink_make_room(&w->sink, offset + bytes->len, e) &&
	       io_write_at(w->sink.fd, offset, buf_span(bytes), e);
}

static bool append(struct container_writer *w, const struct buf *bytes, struct err *e)
{
	if (!write_at(w, w->size, bytes, e))
		return false;
	w->size += bytes->len;
	return true;
}

bool container_add(struct container_writer *w, const char *name, struct span content, struct err *e)
{
	SCOPED(buf) bytes = { 0 };
	tar_format(&bytes, &(struct tar_header){ name, TAR_FILE, .mtime_s = w->mtime_s,
						 .size = content.len });
	buf_add(&bytes, content);
	buf_pad(&bytes, TAR_BLOCK);
	return append(w, &bytes, e);
}

uint64_t container_next(const struct container_writer *w)
{
	return w->size + FIXED_HEADER_SIZE;
}

bool container_commit(struct container_writer *w, const char *name, uint64_t size, struct err *e)
{
	SCOPED(buf) header = { 0 };
	tar_format(&header, &(struct tar_header){ name, TAR_FILE, .mtime_s = w->mtime_s,
						  .size = size, .fixed_length = true });
	if (!write_at(w, w->size, &header, e))
		return false;
	/* The padding stays a hole until the next write extends the file past it. */
	w->size = container_next(w) + round_up(size, TAR_BLOCK);
	return true;
}

bool container_commit_part(struct container_writer *w, enum part_id id, struct span header,
			   uint64_t payload_size, struct span hash_lines, struct err *e)
{
	return io_write_at(w->sink.fd, container_next(w), header, e) &&
	       container_commit(w, path_format("%s" PART_SUFFIX, part_name(id)).text,
				header.len + payload_size, e) &&
	       container_add(w, path_format("%s" BLOCKS_SUFFIX, part_name(id)).text, hash_lines, e);
}

bool container_rewind(struct container_writer *w, uint64_t size, struct err *e)
{
	w->size = size;
	return ftruncate(w->sink.fd, (off_t)size) == 0 || err_errno(e, "cannot shorten the bundle");
}

bool container_finish(struct container_writer *w, struct err *e)
{
	SCOPED(buf) end = { 0 };
	buf_add_zeros(&end, TAR_END_SIZE);
	return append(w, &end, e) && container_rewind(w, w->size, e);
}
