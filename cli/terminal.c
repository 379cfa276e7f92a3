#include "cli/terminal.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/data/text.h"
#include "base/data/units.h"
#include "base/sys/clock.h"
#include "base/sys/io.h"

enum { LINE_MAX_BYTES = 8192, LABEL_WIDTH = 9, WIDTH_MIN = 40 };

static void print_line(FILE *to, const char *before, const char *text, const char *after)
{
	SCOPED(buf) inert = { 0 };

	text_printable(&inert, span_of(text));
	fprintf(to, "%s%s%s\n", before, inert.failed ? "out of memory" : buf_text(&inert), after);
}

void say_long(const char *text, const char *ending)
{
	print_line(stdout, "", text, ending);
}

void say_with_tabs(struct span line)
{
	SCOPED(buf) inert = { 0 };

	while (line.len > 0) {
		const bool has_tab = span_has(line, "\t");
		text_printable(&inert, span_cut(&line, '\t'));
		buf_add_text(&inert, has_tab ? "\t" : "");
	}
	puts(inert.failed ? "out of memory" : buf_text(&inert));
}

void say(const char *format, ...)
{
	char text[LINE_MAX_BYTES];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	print_line(stdout, "", text, "");
}

static size_t room_beside_label(void)
{
	struct winsize size = { 0 };

	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col >= WIDTH_MIN
		       ? size.ws_col - (size_t)LABEL_WIDTH - 1
		       : SIZE_MAX;
}

static bool has_colour(void)
{
	return isatty(STDOUT_FILENO) && span_of(getenv("NO_COLOR")).len == 0 &&
	       !span_is(span_of(getenv("TERM")), "dumb");
}

void say_row(const char *label, const char *format, ...)
{
	const size_t room = room_beside_label();
	SCOPED(buf) inert = { 0 };
	char text[LINE_MAX_BYTES];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	text_printable(&inert, span_of(text));
	struct span rest = buf_span(&inert);
	do {
		struct span line = span_slice(rest, 0, room);
		if (line.len < rest.len)
			span_cut_last(&line, ' ');
		line = line.len > room / 3 ? line : rest;
		printf(has_colour() && *label ? "\033[1m%-*s\033[0m%.*s\n" : "%-*s%.*s\n",
		       LABEL_WIDTH, label, SPAN_ARG(line));
		rest = span_from(rest, line.len + 1);
		label = "";
	} while (rest.len > 0);
}

void say_json(const json_t *document)
{
	SCOPED(buf) text = { 0 };

	/* Some characters beyond ASCII steer a terminal. */
	json_format(&text, document, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	for (struct span rest = buf_span(&text); rest.len > 0 && !text.failed;) {
		const struct span plain = span_cut(&rest, '\x7f');
		printf("%.*s%s", SPAN_ARG(plain), rest.len > 0 ? "\\u007F" : "");
	}
	if (text.failed)
		tell("out of memory");
}

bool say_shaped(const struct shape *shape, const void *value, struct err *e)
{
	json_auto_t *document = NULL;

	if (!shape_write(shape, value, &document))
		return err_memory(e);
	say_json(document);
	return true;
}

void say_path(const char *path)
{
	if (isatty(STDOUT_FILENO))
		say("%s", path);
	else
		puts(path);
	fflush(stdout);
}

void tell(const char *format, ...)
{
	char text[LINE_MAX_BYTES];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	fflush(stdout);
	print_line(stderr, "inquest: ", text, "");
}

void tell_item(const char *text)
{
	print_line(stderr, "  ", text, "");
}

bool terminal_flush(struct err *e)
{
	/* A reader that closes the pipe early, as `head` does, is not an error. */
	return (fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE ||
	       err_errno(e, "cannot write to standard output");
}

bool terminal_is_there(void)
{
	SCOPED_FD int tty = 0;

	return io_open(AT_FDCWD, "/dev/tty", O_RDWR, &tty, ERR_IGNORED);
}

static bool read_line(int fd, struct buf *out, struct err *e)
{
	for (uint8_t byte = 0; !interrupt_pending();) {
		if (!deadline_poll(fd, POLLIN, deadline_in(50 * MILLISECOND)))
			continue;
		if (read(fd, &byte, 1) != 1 || byte == '\n') {
			buf_truncate(out, out->len - span_ends(buf_span(out), "\r"));
			return true;
		}
		if (out->len + 2 >= out->capacity)
			return err_set(e, ERR_USAGE, "that passphrase is too long");
		buf_add_byte(out, byte);
	}
	return err_set(e, ERR_INTERRUPTED, "interrupted");
}

bool terminal_ask_secret(const char *prompt, struct buf *out, struct err *e)
{
	SCOPED_FD int tty = 0;
	SCOPED(buf) inert = { 0 };
	struct termios before;
	sigset_t mask;

	if (!io_open(AT_FDCWD, "/dev/tty", O_RDWR, &tty, ERR_IGNORED) ||
	    tcgetattr(tty, &before) != 0)
		return read_line(STDIN_FILENO, out, e);
	struct termios silent = before;
	silent.c_lflag = (silent.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
	text_printable(&inert, span_of(prompt));

	/* Ctrl-C takes effect once the terminal echoes again. */
	sigprocmask(SIG_BLOCK, NULL, &mask);
	interrupt_defer();
	tcsetattr(tty, TCSANOW, &silent);
	const bool got = io_write(tty, buf_span(&inert), e) && read_line(tty, out, e);
	tcsetattr(tty, TCSANOW, &before);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	return got;
}
