#include "collector/pipeline/identity.h"

#include "capture/survey/mask.h"

/* The kernel keeps so many bytes of the arguments, with spaces between them. */
enum { NOTE_ARGUMENTS_LEN = 79 };

static struct texts arguments_of_note(struct span text, struct arena *arena)
{
	SCOPED(buf) masked = { 0 };
	struct texts words = { 0 };

	/* A word that the kernel has cut may lack what would mark it as secret. */
	if (text.len >= NOTE_ARGUMENTS_LEN)
		span_cut_last(&text, ' ');
	/* The note does not say where an argument ends, so it is masked as one. */
	mask_line(&masked, text);
	for (struct span rest = buf_span(&masked); span_trim(rest).len > 0;)
		LIST_PUSH(arena, &words, text_or(arena_string(arena, span_word(&rest)), ""));
	return words;
}

static void set_if_unknown(struct number *n, uint32_t value)
{
	if (!n->is_known)
		*n = number_of(value);
}

void identity_from_notes(struct evidence *ev, const struct core_process *p)
{
	struct process_info *process = &ev->process;

	set_if_unknown(&process->pid, (uint32_t)p->pid);
	set_if_unknown(&process->uid, p->uid);
	set_if_unknown(&process->gid, p->gid);
	if (process->ns_pids.len == 0)
		set_if_unknown(&process->core_pid, (uint32_t)p->pid);
	if (!process->comm)
		process->comm = arena_text(&ev->arena, p->name);
	if (!process->argv.is_known)
		process->argv = arguments_of_note(p->arguments, &ev->arena);
}

void identity_find_program(struct evidence *ev, struct image *i)
{
	struct module *exe = i->modules.exe;
	SCOPED(buf) name = { 0 };

	if (exe && !*exe->path &&
	    reader_add_string(saved_pages_reader(&i->saved),
			      auxv_find(i->notes.auxv, i->arch->word, AT_EXECFN), PATH_MAX,
			      &name) &&
	    span_starts(span_of(path_name(buf_text(&name))), text_or(ev->process.comm, "/")))
		module_set_path(exe, buf_span(&name));
	if (!exe || ev->process.exe)
		return;
	ev->process.exe = evidence_text(ev, exe->path);
	ev->process.exe_deleted = flag_of(exe->deleted);
}

/* The platform's name lies just beneath the arguments, so an overflow must pass it to reach them.
 */
void identity_check_arguments(struct evidence *ev, const struct image *i)
{
	char name[16] = { 0 };
	const uint64_t at = i->arch ? auxv_find(i->notes.auxv, i->arch->word, AT_PLATFORM) : 0;

	if (at == 0 ||
	    !reader_read(i->saved.source, at, name, strlen(i->arch->platform), ERR_IGNORED) ||
	    strcmp(name, i->arch->platform) == 0)
		return;
	ev->process.argv = (struct texts){ 0 };
	ev->process.env = NULL;
	evidence_gap(ev, GAP_ARGUMENTS,
		     "the top of the stack was overwritten, so they may now be other data; the "
		     "memory part has them");
}

/* The kernel has turned each NUL of the note into a space. */
static bool starts_like_note(struct span memory, struct span note)
{
	for (size_t i = 0; i < note.len; i++)
		if (i == memory.len || (memory.data[i] ? memory.data[i] : ' ') != note.data[i])
			return false;
	return true;
}

/* /proc takes the arguments for a title if their last byte is no NUL, and gives all of that. */
void identity_find_title(struct evidence *ev, const struct image *i)
{
	enum { SEARCHED_MAX = 4 * PAGE_BYTES, TITLE_MAX = PAGE_BYTES };
	const struct span note = i->notes.process.arguments;
	const struct span top =
		saved_pages_at(&i->saved, auxv_find(i->notes.auxv, i->arch->word, AT_PLATFORM));
	SCOPED(buf) masked = { 0 };

	if (note.len == 0 || note.len >= NOTE_ARGUMENTS_LEN || !ev->process.argv.is_known ||
	    ev->process.verified.value)
		return;
	for (size_t at = 1; at < MIN(top.len, SEARCHED_MAX); at++) {
		const struct span rest = span_slice(top, at, TITLE_MAX), title = span_string(rest);
		if (top.data[at - 1] != 0 || title.len == 0 || !starts_like_note(rest, note))
			continue;
		if (title.len < note.len)
			return;
		mask_line(&masked, title);
		ev->process.argv = (struct texts){ 0 };
		LIST_PUSH(&ev->arena, &ev->process.argv,
			  text_or(arena_string(&ev->arena, buf_span(&masked)), ""));
		return;
	}
}

void identity_hide_arguments(struct evidence *ev)
{
	ev->process.argv = (struct texts){ 0 };
	evidence_gap(ev, GAP_ARGUMENTS, "hide-arguments keeps them out of the triage part");
}
