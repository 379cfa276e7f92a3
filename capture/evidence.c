#include "capture/evidence.h"

#include <stdarg.h>
#include <stdio.h>

enum { GAPS_MAX = 256, FILES_MAX = 24000 };
#define FILE_BYTES_MAX (48 * MIB)

void untyped_evidence_release(struct untyped_evidence *ev)
{
	VEC_EACH(file, &ev->files) {
		free(file->name);
		buf_release(&file->bytes);
	}
	VEC_RELEASE(&ev->files);
	json_decref(ev->json);
	*ev = (struct untyped_evidence){ 0 };
}

bool evidence_begin(struct untyped_evidence *ev, struct err *e)
{
	*ev = (struct untyped_evidence){ .json = json_object() };
	return ev->json || err_memory(e);
}

void untyped_evidence_gap(struct untyped_evidence *ev, const char *what, const char *why, ...)
{
	char text[1024];
	va_list args;
	va_start(args, why);
	vsnprintf(text, sizeof text, why, args);
	va_end(args);

	json_t *gaps = json_list(ev->json, "gaps");
	json_auto_t *gap = json_object();
	/* What became of the core is said last, and must not be crowded out. */
	const bool is_crowded = json_array_size(gaps) >= GAPS_MAX && strcmp(what, "core") != 0;
	json_put_text(gap, "what", is_crowded ? "gaps" : what);
	json_put_text(gap, "why", is_crowded ? "there are more than can be listed" : text);
	JSON_EACH(earlier, gaps)
		if (json_equal(earlier, gap))
			return;
	json_array_append(gaps, gap);
}

void untyped_evidence_attach(struct untyped_evidence *ev, enum part_id part, const char *name, struct span bytes)
{
	if (ev->files.len >= FILES_MAX || ev->file_bytes + bytes.len > FILE_BYTES_MAX) {
		untyped_evidence_gap(ev, "raw files", "some are left out: there are too many");
		return;
	}
	struct untyped_attachment file = { part, strdup(name), { 0 } };
	buf_add(&file.bytes, bytes);
	if (file.name && !file.bytes.failed && VEC_PUSH(&ev->files, ERR_IGNORED, file)) {
		ev->file_bytes += bytes.len;
		return;
	}
	free(file.name);
	buf_release(&file.bytes);
	untyped_evidence_gap(ev, name, "out of memory");
}

struct span untyped_evidence_file(const struct untyped_evidence *ev, const char *name)
{
	VEC_EACH(file, &ev->files)
		if (strcmp(file->name, name) == 0)
			return buf_span(&file->bytes);
	return (struct span){ 0 };
}
