#include "bundle/part/writer.h"

#include "base/sys/io.h"

/* The index shares one frame with its tar header and the end marker. */
#define INDEX_MAX (FRAME_SIZE_MAX - 4 * KIB)
/* Kept back for the entries that come last, and that a part must not lose: core, evidence. */
#define INDEX_RESERVE (64 * KIB)

void part_writer_release(struct part_writer *w)
{
	frame_writer_release(&w->frames);
	buf_release(&w->index);
	index_release(&w->names);
	index_release(&w->files);
	objects_release(&w->objects);
	*w = (struct part_writer){ 0 };
}

static bool has_name(const struct index *names, struct span name)
{
	size_t place = 0;

	return index_find(names, name, &place);
}

bool part_check_name(const struct part_writer *w, const char *name, struct err *e)
{
	struct span path = span_of(name);
	if (path.len >= PATH_MAX || !path_is_confined(path))
		return err_set(e, EINVAL, "its name cannot be stored");
	if (w->index.len > INDEX_MAX - INDEX_RESERVE)
		return err_set(e, E2BIG, "the part has as many entries as its index can hold");
	if (has_name(&w->names, path))
		return err_set(e, EEXIST, "its name is taken");
	for (span_cut_last(&path, '/'); path.len > 0; span_cut_last(&path, '/'))
		if (has_name(&w->files, path))
			return err_set(e, EEXIST, "a file has the name of its folder");
	return true;
}

bool part_list_entry(struct part_writer *w, const struct tar_header *h, struct err *e)
{
	size_t place = 0;

	if (h->type != TAR_FOLDER && !index_add(&w->files, span_of(h->name), &place))
		return err_memory(e);
	for (struct span path = span_of(h->name); path.len > 0; span_cut_last(&path, '/'))
		if (!index_add(&w->names, path, &place))
			return err_memory(e);
	json_auto_t *line =
		json_pack("{s:o,s:I,s:I}", "name", json_bytes(span_of(h->name)), "offset",
			  (json_int_t)frames_position(&w->frames), "size", (json_int_t)h->size);
	json_format(&w->index, line, JSON_COMPACT);
	if (w->index.len > INDEX_MAX)
		return err_set(e, E2BIG, "the part has more entries than its index can hold");
	return buf_check(&w->index, e);
}

bool part_add(struct part_writer *w, struct tar_header header, struct source source, struct err *e)
{
	static const uint8_t padding[TAR_BLOCK];
	const uint64_t stored = header.extents ? extents_total(header.extents) : header.size;
	SCOPED(buf) formatted = { 0 };
	header.mtime_s = w->mtime_s;
	tar_format(&formatted, &header);
	return buf_check(&formatted, e) && part_list_entry(w, &header, e) &&
	       frames_write(&w->frames, buf_span(&formatted), e) &&
	       frames_copy(&w->frames, source, stored, e) &&
	       frames_write(&w->frames, SPAN(padding, round_up(stored, TAR_BLOCK) - stored), e);
}

bool part_add_bytes(struct part_writer *w, const char *name, struct span bytes, struct err *e)
{
	const struct tar_header header = { .name = name, .type = TAR_FILE, .size = bytes.len };
	return part_add(w, header, source_of_span(&bytes), e);
}

bool part_finish(struct part_writer *w, struct err *e)
{
	const struct path name = path_format("%s" INDEX_SUFFIX, part_name(w->id));
	SCOPED(buf) last = { 0 };
	tar_format(&last, &(struct tar_header){ .name = name.text,
						.type = TAR_FILE,
						.mtime_s = w->mtime_s,
						.size = w->index.len });
	buf_add(&last, buf_span(&w->index));
	buf_pad(&last, TAR_BLOCK);
	buf_add_zeros(&last, TAR_END_SIZE);
	return buf_check(&last, e) && frames_finish(&w->frames, buf_span(&last), e);
}
