#include "bundle/elf/build_id.h"

#include "base/data/text.h"
#include "bundle/elf/header.h"

#define NOTES_MAX (64 * KIB)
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

static bool find_in_notes(struct span notes, size_t align, struct build_id *out)
{
	struct cursor c = cursor_at(notes, 0);

	for (struct note note; elf_next_note(&c, align, &note);)
		if (note.type == NT_GNU_BUILD_ID && span_is(note.owner, "GNU")) {
			*out = build_id_of(note.body);
			return true;
		}
	return false;
}

bool build_id_read(struct reader file, struct build_id *out, struct err *e)
{
	struct elf_header h;
	SCOPED(segments) segments = { 0 };
	size_t tries = 0;

	if (!elf_read_header(file, &h, e) ||
	    !elf_read_segments(file, h.word, h.segments_at, h.segment_count, &segments, e))
		return false;
	*out = (struct build_id){ 0 };
	VEC_EACH(s, &segments) {
		SCOPED(buf) notes = { 0 };
		if (s->type == PT_NOTE && s->stored <= NOTES_MAX && tries++ < NOTE_SEGMENTS_MAX &&
		    reader_add(file, s->offset, s->stored, &notes, ERR_IGNORED) &&
		    find_in_notes(buf_span(&notes), s->align == 8 ? 8 : 4, out))
			break;
	}
	return true;
}
