#include "collector/audit.h"

#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <syslog.h>

#include "base/data/text.h"
#include "base/sys/clock.h"
#include "base/sys/io.h"

#define JOURNAL_SOCKET "/run/systemd/journal/socket"
enum { FIELD_MAX = 200, KMSG_LINE_MAX = 900 };

uid_t audit_sudo_uid(void)
{
	uint64_t uid = 0;
	return getuid() == 0 && span_to_u64(span_of(getenv("SUDO_UID")), 10, &uid) &&
			       uid < UINT32_MAX
		       ? (uid_t)uid
		       : 0;
}

uid_t audit_login_uid(void)
{
	uint64_t uid = 0;
	if (io_read_number(AT_FDCWD, "/proc/self/loginuid", &uid) && uid < UINT32_MAX)
		return (uid_t)uid;
	return audit_sudo_uid() ? audit_sudo_uid() : getuid();
}

struct person audit_person(void)
{
	const uid_t uid = audit_login_uid();
	const struct passwd *user = getpwuid(uid);
	struct utsname host = { 0 };
	struct person person;
	uname(&host);
	snprintf(person.text, sizeof person.text, "%.64s@%s (uid %u)", user ? user->pw_name : "?",
		 host.nodename, uid);
	return person;
}

/* Quoted, and with '=' escaped too, so that a plain search for a field finds only real ones. */
static void add_field(struct buf *line, const char *key, const char *value)
{
	const struct span text = span_slice(span_of(value), 0, FIELD_MAX);
	if (text.len == 0)
		return;
	buf_printf(line, " %s=\"", key);
	for (size_t i = 0; i < text.len; i++) {
		const uint8_t byte = text.data[i];
		if (byte < ' ' || byte > '~' || strchr("\"\\=", byte))
			buf_printf(line, "\\x%02x", byte);
		else
			buf_add_byte(line, byte);
	}
	buf_add_byte(line, '"');
}

static bool send_to_logger(struct sockaddr_un address, int type, struct span line)
{
	/* Long enough for a busy logger, and short enough for a hung one. */
	const struct timeval timeout = { .tv_usec = 250000 };
	SCOPED_FD int fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
	return fd > 0 && setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
	       connect(fd, (const struct sockaddr *)&address, sizeof address) == 0 &&
	       send(fd, line.data, line.len + (type == SOCK_STREAM), MSG_NOSIGNAL) > 0;
}

void audit_record(const char *action, const char *bundle, const char *path,
		  const char *detail_format, ...)
{
	char detail[FIELD_MAX + 1];
	va_list args;
	SCOPED(buf) line = { 0 };
	const time_t now = time(NULL);
	struct tm local;
	char stamp[32] = "";
	va_start(args, detail_format);
	vsnprintf(detail, sizeof detail, detail_format, args);
	va_end(args);
	strftime(stamp, sizeof stamp, "%b %e %T", localtime_r(&now, &local));
	buf_printf(&line, "<%d>%s inquest[%d]: action=%s login_uid=%u uid=%u",
		   LOG_AUTHPRIV | LOG_NOTICE, stamp, getpid(), action, audit_login_uid(), getuid());
	add_field(&line, "bundle", bundle);
	add_field(&line, "path", path);
	add_field(&line, "detail", detail);
	const struct sockaddr_un syslog = { AF_UNIX, _PATH_LOG };
	if (!line.failed && !send_to_logger(syslog, SOCK_DGRAM, buf_span(&line)))
		send_to_logger(syslog, SOCK_STREAM, buf_span(&line));
}

bool audit_has_journal(void)
{
	return access(JOURNAL_SOCKET, W_OK) == 0;
}

void audit_to_journal(const struct strings *fields)
{
	SCOPED(buf) entry = { 0 };

	buf_printf(&entry, "SYSLOG_IDENTIFIER=inquest\nPRIORITY=%d\n", LOG_WARNING);
	VEC_EACH(field, fields) {
		text_printable(&entry, span_of(*field));
		buf_add_byte(&entry, '\n');
	}
	if (!entry.failed)
		send_to_logger((struct sockaddr_un){ AF_UNIX, JOURNAL_SOCKET }, SOCK_DGRAM,
			       buf_span(&entry));
}

void audit_to_kernel(const char *format, ...)
{
	char text[KMSG_LINE_MAX];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);

	SCOPED_FD int kmsg = 0;
	SCOPED(buf) line = { 0 };
	buf_printf(&line, "<%d>inquest[%d]: ", LOG_DAEMON | LOG_WARNING, getpid());
	text_printable(&line, span_of(text));
	buf_truncate(&line, MIN(line.len, KMSG_LINE_MAX));
	buf_add_byte(&line, '\n');
	if (io_open(AT_FDCWD, "/dev/kmsg", O_WRONLY | O_NONBLOCK, &kmsg, ERR_IGNORED))
		ignore_result(io_write(kmsg, buf_span(&line), ERR_IGNORED));
}
