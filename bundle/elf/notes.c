#include "bundle/elf/notes.h"

#include <signal.h>

enum { NAME_SIZE = 16, ARGUMENTS_SIZE = 80, SIGINFO_SIZE = 128, SIGINFO_HEAD = 12 };

void core_files_release(struct core_files *f)
{
	VEC_RELEASE(f);
}

void core_notes_release(struct core_notes *n)
{
	buf_release(&n->bytes);
	VEC_RELEASE(&n->threads);
	core_files_release(&n->files);
	*n = (struct core_notes){ 0 };
}

static bool parse_thread(struct core_notes *n, const struct arch *arch, struct span body,
			 struct err *e)
{
	struct cursor c = cursor_at(body, SIGINFO_HEAD);
	const int signal = (int16_t)cursor_le32(&c);
	cursor_take(&c, 2 * arch->word); /* pending and blocked signals */
	struct core_thread thread = { .tid = (pid_t)cursor_le32(&c) };
	cursor_take(&c, 12 + 8 * arch->word); /* parent, group, session; four times */
	for (size_t i = 0; i < arch->register_count; i++)
		thread.registers.slots[i] = cursor_le(&c, arch->word);
	if (c.overrun)
		return err_set(e, ENOEXEC, "a thread's note is too short");
	if (n->threads.len == 0 && !n->signal.has_code)
		n->signal.number = signal;
	return VEC_PUSH(&n->threads, e, thread);
}

/* A thread's further notes follow its NT_PRSTATUS. The mask for data comes before that for code. */
static void add_to_thread(struct core_thread *t, const struct arch *arch, struct note note)
{
	if (t && note.type == NT_ARM_TLS)
		t->registers.slots[arch->tls_slot] = span_le(note.body, 0, 8);
	if (t && note.type == NOTE_ARM_SIGNATURE_MASK)
		t->registers.slots[arch->signature_slot] = span_le(note.body, 8, 8);
}

static void parse_process(struct core_process *p, const struct arch *arch, struct span body)
{
	struct cursor c = cursor_at(body, 2 * arch->word);
	p->uid = (uid_t)cursor_le(&c, arch->id_width);
	p->gid = (gid_t)cursor_le(&c, arch->id_width);
	p->pid = (pid_t)cursor_le32(&c);
	p->parent = (pid_t)cursor_le32(&c);
	p->group = (pid_t)cursor_le32(&c);
	p->session = (pid_t)cursor_le32(&c);
	p->name = span_string(cursor_take(&c, NAME_SIZE));
	p->arguments = span_string(cursor_take(&c, ARGUMENTS_SIZE));
}

static struct core_signal parse_signal(size_t word, struct span body)
{
	const uint64_t fields = round_up(SIGINFO_HEAD, word);
	return (struct core_signal){ .number = (int32_t)span_le(body, 0, 4),
				     .has_code = true,
				     .code = (int32_t)span_le(body, 8, 4),
				     .address = span_le(body, fields, word),
				     .sender = (pid_t)span_le(body, fields, 4),
				     .sender_uid = (uid_t)span_le(body, fields + 4, 4) };
}

static bool parse_files(struct core_files *files, size_t word, struct span body, struct err *e)
{
	struct cursor c = cursor_at(body, 0);
	const uint64_t count = cursor_le(&c, word);
	const uint64_t unit = cursor_le(&c, word);
	if (count > c.rest.len / (3 * word))
		return err_set(e, ENOEXEC, "its list of files runs past its note");
	struct span names = span_from(c.rest, count * 3 * word);
	for (uint64_t i = 0; i < count; i++) {
		struct core_file file = { .start = cursor_le(&c, word) };
		file.end = cursor_le(&c, word);
		file.offset = cursor_le(&c, word) * unit;
		file.path = span_slice(span_cut(&names, '\0'), 0, PATH_MAX);
		if (file.start < file.end && !VEC_PUSH(files, e, file))
			return false;
	}
	return true;
}

bool core_notes_parse(struct core_notes *n, const struct arch *arch, struct err *e)
{
	struct cursor c = cursor_at(buf_span(&n->bytes), 0);
	for (struct note note; elf_next_note(&c, 4, &note);) {
		if (arch->machine == EM_AARCH64 && span_is(note.owner, "LINUX"))
			add_to_thread(VEC_LAST(&n->threads), arch, note);
		if (!span_is(note.owner, "CORE"))
			continue;
		if ((note.type == NT_PRSTATUS && !parse_thread(n, arch, note.body, e)) ||
		    (note.type == NT_FILE && !parse_files(&n->files, arch->word, note.body, e)))
			return false;
		if (note.type == NT_PRPSINFO)
			parse_process(&n->process, arch, note.body);
		if (note.type == NT_SIGINFO && !n->signal.has_code)
			n->signal = parse_signal(arch->word, note.body);
		if (note.type == NT_AUXV)
			n->auxv = note.body;
	}
	/* A debugger that saves a live process records the stop that it caused. */
	if (n->signal.number <= 0 || n->signal.number >= NSIG || n->signal.number == SIGSTOP)
		n->signal = (struct core_signal){ 0 };
	return n->threads.len > 0 || err_set(e, ENOEXEC, "its notes describe no thread");
}

uint64_t auxv_find(struct span auxv, size_t word, uint64_t type)
{
	for (struct cursor c = cursor_at(auxv, 0); c.rest.len >= 2 * word;) {
		const uint64_t key = cursor_le(&c, word);
		const uint64_t value = cursor_le(&c, word);
		if (key == type || key == AT_NULL)
			return key == type ? value : 0;
	}
	return 0;
}

static void add_note(struct buf *out, uint32_t type, const struct buf *body)
{
	elf_format_note(out, "CORE", type, buf_span(body));
	out->failed = out->failed || body->failed;
}

static void add_family(struct buf *body, pid_t id, const struct core_process *p)
{
	const pid_t ids[] = { id, p->parent, p->group, p->session };
	ARRAY_EACH(each, ids)
		buf_add_le(body, (uint32_t)*each, 4);
}

void note_format_thread(struct buf *out, const struct arch *arch,
			const struct core_process *process, pid_t tid, int signal,
			struct span registers)
{
	SCOPED(buf) body = { 0 };
	buf_add_le(&body, (uint32_t)signal, 4);
	buf_add_zeros(&body, SIGINFO_HEAD - 4);
	buf_add_le(&body, (uint32_t)signal, 4);
	buf_add_zeros(&body, 2 * arch->word);
	add_family(&body, tid, process);
	buf_add_zeros(&body, 8 * arch->word);
	buf_add(&body, registers);
	buf_add_le(&body, true, arch->word); /* floating-point registers follow */
	add_note(out, NT_PRSTATUS, &body);
}

static void add_field(struct buf *body, struct span text, size_t size)
{
	text = span_slice(text, 0, size - 1);
	for (size_t i = 0; i < text.len; i++)
		buf_add_byte(body, text.data[i] ? text.data[i] : ' ');
	buf_add_zeros(body, size - text.len);
}

void note_format_process(struct buf *out, const struct arch *arch, const struct core_process *p)
{
	SCOPED(buf) body = { 0 };
	buf_add(&body, SPAN("\0R", 2));
	buf_pad(&body, 2 * arch->word);
	buf_add_le(&body, p->uid, arch->id_width);
	buf_add_le(&body, p->gid, arch->id_width);
	add_family(&body, p->pid, p);
	add_field(&body, p->name, NAME_SIZE);
	add_field(&body, p->arguments, ARGUMENTS_SIZE);
	add_note(out, NT_PRPSINFO, &body);
}

void note_format_signal(struct buf *out, const struct arch *arch, struct span siginfo)
{
	SCOPED(buf) body = { 0 };
	buf_add(&body, span_slice(siginfo, 0, SIGINFO_HEAD));
	buf_pad(&body, arch->word);
	buf_add(&body, span_from(siginfo, round_up(SIGINFO_HEAD, sizeof(void *))));
	buf_pad(&body, SIGINFO_SIZE);
	add_note(out, NT_SIGINFO, &body);
}

void note_format_files(struct buf *out, const struct arch *arch, const struct core_files *files)
{
	SCOPED(buf) body = { 0 };
	buf_add_le(&body, files->len, arch->word);
	buf_add_le(&body, PAGE_BYTES, arch->word);
	VEC_EACH(file, files) {
		buf_add_le(&body, file->start, arch->word);
		buf_add_le(&body, file->end, arch->word);
		buf_add_le(&body, file->offset / PAGE_BYTES, arch->word);
	}
	VEC_EACH(file, files) {
		buf_add(&body, file->path);
		buf_add_byte(&body, 0);
	}
	add_note(out, NT_FILE, &body);
}
