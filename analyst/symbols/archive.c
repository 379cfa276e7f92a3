#include "analyst/symbols/archive.h"

#include <elf.h>
#include <sys/mman.h>

#include "base/data/optional.h"
#include "base/sys/clock.h"
#include "base/sys/io.h"
#include "base/sys/libarchive.h"
#include "base/sys/privilege.h"

#define TIMEOUT (10 * MINUTE)

/*
 * For each member the child sends its name, then its bytes in pieces, then an empty message. After
 * the last it sends an empty name, and its outcome.
 */
enum { PIECE_BYTES = 1 << 16 };

/* An archive, which is read from a file or from a member of another. */
struct unpacking {
	void *library;
	int socket, fd;
	struct archive *outer, *archive;
	uint8_t input[PIECE_BYTES];
};

static la_ssize_t read_input(struct archive *archive, void *context, const void **bytes)
{
	(void)archive;
	struct unpacking *u = context;

	*bytes = u->input;
	return u->outer ? ARCHIVE_CALL(u->library, archive_read_data)(u->outer, u->input,
								      sizeof u->input)
			: read(u->fd, u->input, sizeof u->input);
}

static bool report_damage(const struct unpacking *u, struct err *e)
{
	return err_set(e, EBADMSG, "cannot unpack it: %s",
		       text_or(ARCHIVE_CALL(u->library, archive_error_string)(u->archive),
			       "it is damaged or cut short"));
}

static bool open_archive(struct unpacking *u, struct err *e)
{
	u->archive = ARCHIVE_CALL(u->library, archive_read_new)();
	if (!u->archive)
		return err_memory(e);
	ARCHIVE_CALL(u->library, archive_read_support_filter_all)(u->archive);
	ARCHIVE_CALL(u->library, archive_read_support_format_tar)(u->archive);
	ARCHIVE_CALL(u->library, archive_read_support_format_cpio)(u->archive);
	ARCHIVE_CALL(u->library, archive_read_support_format_ar)(u->archive);
	ARCHIVE_CALL(u->library, archive_read_support_format_zip)(u->archive);
	ARCHIVE_CALL(u->library, archive_read_support_format_raw)(u->archive);
	return ARCHIVE_CALL(u->library, archive_read_open)(u->archive, u, NULL, read_input, NULL) ==
		       ARCHIVE_OK ||
	       report_damage(u, e);
}

static bool send_if_elf(const struct unpacking *u, const char *name, struct err *e)
{
	__typeof__(archive_read_data) *read_data = ARCHIVE_CALL(u->library, archive_read_data);
	uint8_t piece[PIECE_BYTES];
	la_ssize_t len = read_data(u->archive, piece, sizeof piece);

	if (len >= 0 && !span_starts(SPAN(piece, (size_t)len), ELFMAG))
		return true;
	if (!message_send(u->socket, span_slice(span_of(*name ? name : "?"), 0, NAME_MAX), 0, e))
		return false;
	for (; len > 0; len = read_data(u->archive, piece, sizeof piece))
		if (!message_send(u->socket, SPAN(piece, (size_t)len), 0, e))
			return false;
	return message_send(u->socket, (struct span){ 0 }, 0, e) &&
	       (len == 0 || report_damage(u, e));
}

// NOLINTNEXTLINE(misc-no-recursion): only the outermost archive leads to another
static bool unpack(struct unpacking *u, struct err *e)
{
	struct archive_entry *entry = NULL;

	if (!open_archive(u, e))
		return false;
	for (;;) {
		const int result =
			ARCHIVE_CALL(u->library, archive_read_next_header)(u->archive, &entry);
		if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
			return result == ARCHIVE_EOF || report_damage(u, e);
		const char *name = path_name(
			text_or(ARCHIVE_CALL(u->library, archive_entry_pathname)(entry), ""));
		const bool is_package_data = !u->outer && span_starts(span_of(name), "data.tar");
		if (is_package_data ? !unpack(&(struct unpacking){ u->library, u->socket,
								   .outer = u->archive },
					      e)
				    : !send_if_elf(u, name, e))
			return false;
	}
}

static void serve(int socket, void *fd)
{
	struct unpacking u = { dlopen(LIBARCHIVE, RTLD_NOW), socket, *(const int *)fd };
	struct err e;
	const bool is_done = (u.library || err_set(&e, ENOENT,
						   "reading an archive needs " LIBARCHIVE
						   "; install libarchive, or unpack it")) &&
			     sandbox_enter(&e) && unpack(&u, &e);

	if (message_send(socket, (struct span){ 0 }, 0, ERR_IGNORED))
		outcome_send(socket, is_done ? NULL : &e, 0);
}

static bool receive_member(int socket, const char *name, struct member_visitor visitor,
			   struct err *e)
{
	SCOPED_FD int copy = memfd_create("member", MFD_CLOEXEC);
	SCOPED(buf) piece = { 0 };
	struct examined_file file = { 0 };

	if (copy < 0)
		return err_errno(e, "cannot make a file in memory");
	do {
		if (!message_receive(socket, PIECE_BYTES, deadline_in(TIMEOUT), &piece, NULL, e) ||
		    !io_write(copy, buf_span(&piece), e))
			return false;
		file.size += piece.len;
		if (file.size > visitor.member_max_bytes)
			return err_set(
				e, EFBIG,
				"its %s does not fit in memory; unpack it, and name the folder",
				name);
	} while (piece.len > 0);
	file.fd = TAKE(copy);
	const bool is_visited = visitor.visit(visitor.context, name, &file, e);
	fd_release(&file.fd);
	return is_visited;
}

bool archive_visit(int fd, struct member_visitor visitor, struct err *e)
{
	SCOPED(child) child = { 0 };
	SCOPED(buf) name = { 0 };

	if (!child_start(&child, &(struct child_task){ serve, &fd, &fd, 1 }, e))
		return false;
	while (message_receive(child.socket, NAME_MAX, deadline_in(TIMEOUT), &name, NULL, e)) {
		if (name.len == 0)
			return outcome_receive(child.socket, deadline_in(TIMEOUT), NULL, e);
		if (!receive_member(child.socket, buf_text(&name), visitor, e))
			return false;
	}
	return false;
}
