#include "collector/pipeline/identity.h"

#include "capture/survey/mask.h"

/* The kernel keeps so many bytes of the arguments, with spaces between them. */
enum { NOTE_ARGUMENTS_LEN = 79 };

static struct texts arguments_of_note(struct span text, struct arena *arena)
{
	SCOPED(buf) words = { 0 };

	/* A word that the kernel has cut may lack what would mark it as secret. */
	if (text.len >= NOTE_ARGUMENTS_LEN)
		span_cut_last(&text, ' ');
	while (span_trim(text).len > 0) {
		buf_add(&words, span_word(&text));
		buf_add_byte(&words, 0);
	}
	struct texts masked = mask_arguments(buf_span(&words), SIZE_MAX, arena);
	/* The note does not say where an argument ends, so a secret may go on in the next word. */
	for (size_t i = 0; i < masked.len; i++)
		if (span_has(span_of(masked.items[i]), MASK))
			masked.len = i + 1;
	return masked;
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
	    span_starts(span_of(path_name(buf_text(&name))), text_or(ev->process.comm, "/"))) {
		free(exe->path);
		exe->path = (char *)TAKE(name).data;
	}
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
