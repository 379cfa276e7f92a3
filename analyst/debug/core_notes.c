#include "analyst/debug/core_notes.h"

#include <ctype.h>

#include "base/sys/io.h"
#include "bundle/elf/core.h"
#include "bundle/elf/notes.h"
#include "bundle/elf/xsave_x86.h"

enum { NT_XSAVE_LAYOUT = 0x205 };

static uint8_t *writable(struct core_notes *notes, struct span part)
{
	return notes->bytes.data + (part.data - notes->bytes.data);
}

static void blank_controls(struct core_notes *notes, struct span text)
{
	for (size_t i = 0; i < text.len; i++)
		if (!isprint(text.data[i]))
			writable(notes, text)[i] = '?';
}

/* gdb 16 finds the arguments on the stack by this entry, and prints them as they are. */
static void hide_command_line(struct core_notes *notes, size_t word)
{
	for (size_t at = 0; at + 2 * word <= notes->auxv.len; at += 2 * word)
		if (span_le(notes->auxv, at, word) == AT_EXECFN)
			store_le(writable(notes, notes->auxv) + at, AT_IGNORE, word);
}

static void describe_program(struct core_notes *notes, size_t word, const struct program_place *p)
{
	const uint64_t entry = auxv_find(notes->auxv, word, AT_ENTRY);
	const uint64_t values[] = { [AT_PHDR] = p->segments,
				    [AT_PHNUM] = p->segment_count,
				    [AT_ENTRY] = p->entry,
				    [AT_BASE] = round_down(auxv_find(notes->auxv, word, AT_PHDR),
							   PAGE_BYTES) };

	if (p->entry == 0 || (entry >= p->start && entry < p->end))
		return;
	for (size_t at = 0; at + 2 * word <= notes->auxv.len; at += 2 * word) {
		const uint64_t type = span_le(notes->auxv, at, word);
		if (type < ARRAY_LEN(values) && values[type] != 0)
			store_le(writable(notes, notes->auxv) + at + word, values[type], word);
	}
}

/* The note that gives the old layout comes after those of the first thread, and is dropped. */
static void copy_notes(struct span notes, struct buf *out)
{
	struct cursor c = cursor_at(notes, 0);
	bool has_moved = false;
	struct note note;

	for (struct span rest = c.rest; elf_next_note(&c, 4, &note); rest = c.rest) {
		const bool is_linux = span_is(note.owner, "LINUX");
		const struct xsave_component *layout =
			is_linux && note.type == NT_X86_XSTATE ? xsave_amd_layout(note.body) : NULL;
		has_moved = has_moved || layout;
		if (layout)
			xsave_format_note(out, note.body, layout);
		else if (!has_moved || !is_linux || note.type != NT_XSAVE_LAYOUT)
			buf_add(out, span_slice(rest, 0, rest.len - c.rest.len));
	}
}

/* Notes that have grown go to the end of the file, past all that its headers claim. */
static bool move_notes(int fd, const struct core_layout *layout, struct span notes, struct err *e)
{
	const size_t word = layout->arch->word;
	struct segment moved = layout->notes;
	SCOPED(buf) header = { 0 };
	struct elf_header h;
	struct file_id id;

	if (!elf_read_header(reader_of_fd(&fd), &h, e) || !io_identify(fd, "", &id, e))
		return false;
	/* In a truncated core, what lies between would read as zeros. */
	if (id.size < layout->size || (word == 4 && id.size > UINT32_MAX - notes.len))
		return true;
	moved.offset = round_up(id.size, PAGE_BYTES);
	moved.stored = notes.len;
	elf_format_segment(&header, word, &moved);
	return buf_check(&header, e) && io_write_at(fd, moved.offset, notes, e) &&
	       io_write_at(fd, h.segments_at + layout->notes_place * elf_segment_size(word),
			   buf_span(&header), e);
}

bool core_notes_adapt(int folder, const struct program_place *program, const struct arch **arch,
		      struct err *e)
{
	SCOPED_FD int fd = 0;
	SCOPED(core_layout) layout = { 0 };
	SCOPED(core_notes) notes = { 0 };
	SCOPED(buf) copy = { 0 };

	if (!io_open(folder, "core", O_RDWR | O_NOFOLLOW, &fd, e))
		return false;
	/* A core that we cannot parse is left alone, since a debugger may still read it. */
	if (!core_read_layout(reader_of_fd(&fd), &layout, ERR_IGNORED) ||
	    !reader_add(reader_of_fd(&fd), layout.notes.offset, layout.notes.stored, &notes.bytes,
			ERR_IGNORED) ||
	    !core_notes_parse(&notes, layout.arch, ERR_IGNORED))
		return true;
	*arch = layout.arch;
	blank_controls(&notes, notes.process.name);
	blank_controls(&notes, notes.process.arguments);
	hide_command_line(&notes, layout.arch->word);
	describe_program(&notes, layout.arch->word, program);
	copy_notes(buf_span(&notes.bytes), &copy);
	return buf_check(&copy, e) &&
	       io_write_at(fd, layout.notes.offset, buf_span(&notes.bytes), e) &&
	       (copy.len <= notes.bytes.len || move_notes(fd, &layout, buf_span(&copy), e));
}
