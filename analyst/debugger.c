#include "analyst/debugger.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/sys/io.h"
#include "bundle/elf/core.h"
#include "bundle/elf/notes.h"

/* A safe name for an executable whose own name could inject debugger commands. */
#define PROGRAM_LINK "program"

static bool is_lldb(const char *program)
{
	return span_has(span_of(path_name(program)), "lldb");
}

bool debugger_check(const char *program, struct err *e)
{
	return is_lldb(program) || span_has(span_of(path_name(program)), "gdb") ||
	       err_set(e, ERR_USAGE, "'%s' is not a debugger that we can set up; use gdb or lldb",
		       program);
}

bool debugger_sanitize_core(int folder, struct err *e)
{
	SCOPED_FD int fd = 0;
	SCOPED(core_layout) layout = { 0 };
	SCOPED(core_notes) notes = { 0 };
	const struct span *const texts[] = { &notes.process.name, &notes.process.arguments };

	if (!io_open(folder, "core", O_RDWR | O_NOFOLLOW, &fd, e))
		return false;
	/* A core that we cannot parse is left alone, since a debugger may still read it. */
	if (!core_read_layout(reader_of_fd(&fd), &layout, ERR_IGNORED) ||
	    !reader_add(reader_of_fd(&fd), layout.notes.offset, layout.notes.stored, &notes.bytes,
			ERR_IGNORED) ||
	    !core_notes_parse(&notes, layout.arch, ERR_IGNORED))
		return true;
	ARRAY_EACH(text, texts)
		for (size_t i = 0; i < (*text)->len; i++)
			if (!isprint((*text)->data[i]) &&
			    !io_write_at(fd,
					 layout.notes.offset +
						 (size_t)((*text)->data - notes.bytes.data) + i,
					 span_of("?"), e))
				return false;
	return true;
}

static bool is_plain(const char *path)
{
	return span_only(span_of(path),
			 "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/._+-");
}

/* The path of the extracted executable; empty if the bundle lacks it. */
static struct path find_program(const struct debugger_setup *s)
{
	const char *file = s->main_module ? s->main_module->file : NULL;

	if (!file || !path_is_confined(span_of(file)))
		return (struct path){ 0 };
	const struct path stored = path_format("%s/%s", s->folder, file);
	const struct path alias = path_format("%s/" PROGRAM_LINK, s->folder);
	if (access(stored.text, R_OK) != 0)
		return (struct path){ 0 };
	if (is_plain(stored.text))
		return stored;
	return link(stored.text, alias.text) == 0 ? alias : (struct path){ 0 };
}

/* `words` holds the command line, with a NUL after each word. */
static void add_word(struct buf *words, const char *word)
{
	buf_add(words, SPAN(word, strlen(word) + 1));
}

PRINTF(3, 4) static void add_option(struct buf *words, const char *flag, const char *format, ...)
{
	char *value = NULL;
	va_list args;

	va_start(args, format);
	const int len = vasprintf(&value, format, args);
	va_end(args);
	if (len < 0) {
		words->failed = true;
		return;
	}
	add_word(words, flag);
	add_word(words, value);
	free(value);
}

static void add_gdb(struct buf *words, const struct debugger_setup *s, const char *program)
{
	SCOPED(buf) debug_dirs = { 0 };

	VEC_EACH(folder, s->debug_dirs)
		buf_printf(&debug_dirs, ":%s", *folder);
	add_word(words, "-nx");
	add_word(words, "-q");
	/* gdb would otherwise trust the debug folder, and run the scripts in the bundle's files. */
	add_option(words, "-iex", "set auto-load off");
	add_option(words, "-iex", "set auto-load safe-path /nonexistent");
	add_option(words, "-iex", "set libthread-db-search-path $sdir");
	add_option(words, "-iex", "set debuginfod enabled %s",
		   getenv("DEBUGINFOD_URLS") ? "on" : "off");
	add_option(words, "-iex", "set sysroot %s/sysroot", s->folder);
	add_option(words, "-iex", "set solib-search-path %s/sysroot/.solib", s->folder);
	add_option(words, "-iex",
		   "set debug-file-directory %s/sysroot/usr/lib/debug%s:/usr/lib/debug", s->folder,
		   buf_text(&debug_dirs));
	if (access("/usr/share/gcc/python/libstdcxx", R_OK) == 0)
		add_option(words, "-iex",
			   "python import sys; sys.path.insert(0, '/usr/share/gcc/python'); "
			   "from libstdcxx.v6 import register_libstdcxx_printers as r; r(None)");
	if (*program)
		add_option(words, "-se", "%s", program);
	add_option(words, "-c", "%s/core", s->folder);
	if (*s->user_folder)
		add_option(words, "-ex", "cd %s", s->user_folder);
	words->failed = words->failed || debug_dirs.failed;
}

static void add_lldb(struct buf *words, const struct debugger_setup *s, const char *program)
{
	add_word(words, "-x");
	add_option(words, "-O", "settings set target.load-script-from-symbol-file false");
	add_option(words, "-O", "settings set target.load-cwd-lldbinit false");
	add_option(words, "-O", "settings set symbols.enable-external-lookup false");
	add_option(words, "-O",
		   "settings set target.debug-file-search-paths %s/sysroot/usr/lib/debug",
		   s->folder);
	VEC_EACH(folder, s->debug_dirs)
		add_option(words, "-O", "settings append target.debug-file-search-paths '%s'",
			   *folder);
	add_option(words, "-o", "platform select remote-linux --sysroot %s/sysroot", s->folder);
	add_option(words, "-o", "settings set target.exec-search-paths %s/sysroot/.solib",
		   s->folder);
	add_option(words, "-o", "target create %s --core %s/core", program, s->folder);
}

bool debugger_command(const struct debugger_setup *setup, struct strings *argv, struct err *e)
{
	SCOPED(buf) words = { 0 };

	if (!is_plain(setup->folder))
		return err_set(e, ERR_USAGE,
			       "debuggers misread a path such as %s; give --scratch one of "
			       "letters, digits and \"/._+-\"",
			       setup->folder);
	add_word(&words, setup->program);
	(is_lldb(setup->program) ? add_lldb : add_gdb)(&words, setup, find_program(setup).text);
	for (struct span rest = buf_span(&words); rest.len > 0;)
		if (!strings_add(argv, span_cut(&rest, '\0'), e))
			return false;
	return buf_check(&words, e);
}
