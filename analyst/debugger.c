#include "analyst/debugger.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/sys/io.h"
#include "bundle/elf/core.h"
#include "bundle/elf/notes.h"

/* Its real name is the process's text, which must not reach a debugger's command language. */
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
	/* A debugger may still make something of a core that we cannot. */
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

/* The path of the executable, or an empty one. */
static struct path find_program(const struct debugger_setup *s)
{
	JSON_EACH(module, json_at(s->evidence, "modules")) {
		SCOPED(buf) name = { 0 };
		json_get_bytes(module, "file", &name);
		const struct path stored = path_format("%s/%s", s->folder, buf_text(&name));
		const struct path tame = path_format("%s/" PROGRAM_LINK, s->folder);
		if (!json_at(module, "main") || !path_is_confined(buf_span(&name)) ||
		    access(stored.text, R_OK) != 0)
			continue;
		if (is_plain(stored.text) || link(stored.text, tame.text) == 0)
			return is_plain(stored.text) ? stored : tame;
	}
	return (struct path){ 0 };
}

static void add(struct buf *words, const char *flag, const char *value)
{
	buf_add(words, SPAN(flag, strlen(flag) + 1));
	if (value)
		buf_add(words, SPAN(value, strlen(value) + 1));
}

static void add_gdb(struct buf *words, const struct debugger_setup *s, const char *program)
{
	SCOPED(buf) folders = { 0 };
	buf_printf(&folders, "set debug-file-directory %s/sysroot/usr/lib/debug", s->folder);
	VEC_EACH(folder, s->debug_dirs)
		buf_printf(&folders, ":%s", *folder);
	buf_add_text(&folders, ":/usr/lib/debug");
	add(words, "-nx", "-q");
	/* That folder would otherwise be trusted, and scripts in its files run. */
	add(words, "-iex", "set auto-load off");
	add(words, "-iex", "set auto-load safe-path /nonexistent");
	add(words, "-iex", "set libthread-db-search-path $sdir");
	add(words, "-iex",
	    getenv("DEBUGINFOD_URLS") ? "set debuginfod enabled on" : "set debuginfod enabled off");
	add(words, "-iex", path_format("set sysroot %s/sysroot", s->folder).text);
	add(words, "-iex", path_format("set solib-search-path %s/sysroot/.solib", s->folder).text);
	add(words, "-iex", buf_text(&folders));
	if (access("/usr/share/gcc/python/libstdcxx", R_OK) == 0)
		add(words, "-iex",
		    "python import sys; sys.path.insert(0, '/usr/share/gcc/python'); "
		    "from libstdcxx.v6 import register_libstdcxx_printers as r; r(None)");
	if (*program)
		add(words, "-se", program);
	add(words, "-c", path_format("%s/core", s->folder).text);
	if (*s->user_folder)
		add(words, "-ex", path_format("cd %s", s->user_folder).text);
	words->failed = words->failed || folders.failed;
}

static void add_lldb(struct buf *words, const struct debugger_setup *s, const char *program)
{
	add(words, "-x", NULL);
	add(words, "-O", "settings set target.load-script-from-symbol-file false");
	add(words, "-O", "settings set target.load-cwd-lldbinit false");
	add(words, "-O", "settings set symbols.enable-external-lookup false");
	add(words, "-O",
	    path_format("settings set target.debug-file-search-paths %s/sysroot/usr/lib/debug",
			s->folder)
		    .text);
	VEC_EACH(folder, s->debug_dirs)
		add(words, "-O",
		    path_format("settings append target.debug-file-search-paths '%s'", *folder)
			    .text);
	add(words, "-o",
	    path_format("platform select remote-linux --sysroot %s/sysroot", s->folder).text);
	add(words, "-o",
	    path_format("settings set target.exec-search-paths %s/sysroot/.solib", s->folder).text);
	add(words, "-o", path_format("target create %s --core %s/core", program, s->folder).text);
}

bool debugger_command(const struct debugger_setup *setup, struct strings *argv, struct err *e)
{
	SCOPED(buf) words = { 0 };
	if (!is_plain(setup->folder))
		return err_set(e, ERR_USAGE,
			       "debuggers misread a path such as %s; give --scratch one of "
			       "letters, digits and \"/._+-\"",
			       setup->folder);
	add(&words, setup->program, NULL);
	(is_lldb(setup->program) ? add_lldb : add_gdb)(&words, setup, find_program(setup).text);
	for (struct span rest = buf_span(&words); rest.len > 0;)
		if (!strings_add(argv, span_cut(&rest, '\0'), e))
			return false;
	return buf_check(&words, e);
}
