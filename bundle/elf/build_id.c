#include "bundle/elf/build_id.h"

#include "base/data/text.h"
#include "bundle/elf/header.h"

#define NOTES_MAX (64 * KIB)
#define PACKAGE_NOTE UINT32_C(0xcafe1a7e)
enum { NOTE_SEGMENTS_MAX = 16 };

struct build_id build_id_of(struct span bytes)
{
	struct build_id id = { 0 };
	SCOPED(buf) hex = { 0 };

	if (bytes.len >= 2 && bytes.len <= BUILD_ID_MAX)
		text_hex(&hex, bytes);
	span_copy(buf_span(&hex), id.hex, sizeof id.hex);
	return id;
}

bool build_id_is_valid(const char *hex)
{
	const struct span id = span_of(hex);

	return id.len >= 4 && id.len <= 2 * (size_t)BUILD_ID_MAX &&
	       span_only(id, "0123456789abcdef");
}

static bool find_in_notes(struct span notes, size_t align, const struct note *wanted,
			  struct buf *out)
{
	struct cursor c = cursor_at(notes, 0);

	for (struct note note; elf_next_note(&c, align, &note);)
		if (note.type == wanted->type && span_equal(note.owner, wanted->owner)) {
			buf_add(out, note.body);
			return true;
		}
	return false;
}

/* Adds the body of the first note that has that type and owner, if there is one. */
static bool read_note(struct reader file, struct note wanted, struct buf *out, struct err *e)
{
	struct elf_header h;
	SCOPED(segments) segments = { 0 };
	size_t tries = 0;

	if (!elf_read_header(file, &h, e) ||
	    !elf_read_segments(file, h.word, h.segments_at, h.segment_count, &segments, e))
		return false;
	VEC_EACH(s, &segments) {
		SCOPED(buf) notes = { 0 };
		if (s->type == PT_NOTE && s->stored <= NOTES_MAX && tries++ < NOTE_SEGMENTS_MAX &&
		    reader_add(file, s->offset, s->stored, &notes, ERR_IGNORED) &&
		    find_in_notes(buf_span(&notes), s->align == 8 ? 8 : 4, &wanted, out))
			break;
	}
	return true;
}

bool build_id_read(struct reader file, struct build_id *out, struct err *e)
{
	SCOPED(buf) body = { 0 };

	if (!read_note(file, (struct note){ NT_GNU_BUILD_ID, span_of("GNU") }, &body, e))
		return false;
	*out = build_id_of(buf_span(&body));
	return true;
}

struct version version_of_text(struct span text)
{
	struct version version = { "" };

	if (text.len < sizeof version.text &&
	    span_only(text,
		      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789.+~:_^-"))
		span_copy(text, version.text, sizeof version.text);
	return version;
}

struct version package_version_read(struct reader file)
{
	SCOPED(buf) body = { 0 };

	ignore_result(
		read_note(file, (struct note){ PACKAGE_NOTE, span_of("FDO") }, &body, ERR_IGNORED));
	struct span rest = buf_span(&body);
	span_cut_at(&rest, "\"version\"");
	span_cut(&rest, '"');
	return version_of_text(span_cut(&rest, '"'));
}
