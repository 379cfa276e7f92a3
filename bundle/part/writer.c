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
	json_decref(w->names);
	*w = (struct part_writer){ 0 };
}

static const json_t *find_name(const struct part_writer *w, struct span name)
{
	return json_object_getn(w->names, (const char *)name.data, name.len);
}

bool part_check_name(const struct part_writer *w, const char *name, struct err *e)
{
	struct span path = span_of(name);
	if (path.len >= PATH_MAX || !path_is_confined(path))
		return err_set(e, EINVAL, "its name cannot be stored");
	if (w->index.len > INDEX_MAX - INDEX_RESERVE)
		return err_set(e, E2BIG, "the part has as many entries as its index can hold");
	if (find_name(w, path))
		return err_set(e, EEXIST, "its name is taken");
	for (span_cut_last(&path, '/'); path.len > 0; span_cut_last(&path, '/'))
		if (json_is_false(find_name(w, path)))
			return err_set(e, EEXIST, "a file has the name of its folder");
	return true;
}

static bool record_entry(struct part_writer *w, const struct tar_header *h, struct err *e)
{
	if (!w->names)
		w->names = json_object();
	bool is_folder = h->type == TAR_FOLDER;
	for (struct span path = span_of(h->name); path.len > 0; span_cut_last(&path, '/')) {
		if (json_object_setn_nocheck(w->names, (const char *)path.data, path.len,
					     json_boolean(is_folder)) != 0)
			return err_memory(e);
		is_folder = true;
	}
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
	return buf_check(&formatted, e) && record_entry(w, &header, e) &&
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
