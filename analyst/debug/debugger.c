#include "analyst/debug/debugger.h"

#include <elf.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/sys/command.h"
#include "base/sys/io.h"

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

/* Debian's gdb knows only its own family of processors. Other distributions' knows them all. */
const char *debugger_for(const struct arch *arch)
{
	const bool is_foreign =
		(arch->machine == EM_AARCH64) != (arch_native()->machine == EM_AARCH64);

	return is_foreign && (command_check("gdb-multiarch", ERR_IGNORED) ||
			      access("/etc/debian_version", F_OK) == 0)
		       ? "gdb-multiarch"
		       : "gdb";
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

static void add_gdb(struct buf *words, const struct debugger_setup *s)
{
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
		   "set debug-file-directory %s/sysroot/usr/lib/debug:%s/" FOUND_FOLDER
		   ":/usr/lib/debug",
		   s->folder, s->folder);
	if (access("/usr/share/gcc/python/libstdcxx", R_OK) == 0)
		add_option(words, "-iex",
			   "python import sys; sys.path.insert(0, '/usr/share/gcc/python'); "
			   "from libstdcxx.v6 import register_libstdcxx_printers as r; r(None)");
	if (s->files->program)
		add_option(words, "-se", "%s", s->files->program);
	add_option(words, "-c", "%s/core", s->folder);
	VEC_EACH(extra, &s->files->extras)
		add_option(words, "-ex", "with confirm off -- add-symbol-file %s -o %#lx",
			   extra->path, extra->bias);
	if (*s->user_folder)
		add_option(words, "-ex", "cd %s", s->user_folder);
}

static void add_lldb(struct buf *words, const struct debugger_setup *s)
{
	add_word(words, "-x");
	add_option(words, "-O", "settings set target.load-script-from-symbol-file false");
	add_option(words, "-O", "settings set target.load-cwd-lldbinit false");
	add_option(words, "-O", "settings set symbols.enable-external-lookup false");
	add_option(words, "-O",
		   "settings set target.debug-file-search-paths %s/sysroot/usr/lib/debug",
		   s->folder);
	add_option(words, "-O", "settings append target.debug-file-search-paths %s/" FOUND_FOLDER,
		   s->folder);
	add_option(words, "-o", "platform select remote-linux --sysroot %s/sysroot", s->folder);
	add_option(words, "-o", "settings set target.exec-search-paths %s/sysroot/.solib",
		   s->folder);
	add_option(words, "-o", "target create %s --core %s/core", text_or(s->files->program, ""),
		   s->folder);
	VEC_EACH(extra, &s->files->extras) {
		add_option(words, "-o", "target modules add %s", extra->path);
		add_option(words, "-o", "target modules load --file %s --slide %#lx", extra->path,
			   extra->bias);
	}
}

bool debugger_command(const struct debugger_setup *setup, struct strings *argv, struct err *e)
{
	SCOPED(buf) words = { 0 };

	if (!path_is_plain(setup->folder))
		return err_set(e, ERR_USAGE,
			       "debuggers misread a path such as %s; give --scratch one of "
			       "letters, digits and \"/._+-\"",
			       setup->folder);
	add_word(&words, setup->program);
	(is_lldb(setup->program) ? add_lldb : add_gdb)(&words, setup);
	for (struct span rest = buf_span(&words); rest.len > 0;)
		if (!strings_add(argv, span_cut(&rest, '\0'), e))
			return false;
	return buf_check(&words, e);
}
