#include "capture/survey/survey.h"

#include <sys/xattr.h>

#include "capture/survey/sockets.h"

enum { FDS_MAX = 1 << 21, FDS_LISTED_MAX = 1 << 14 };

static enum descriptor_kind kind_of(struct span target)
{
	if (span_starts(target, "socket:"))
		return DESCRIPTOR_SOCKET;
	if (span_starts(target, "pipe:"))
		return DESCRIPTOR_PIPE;
	if (span_starts(target, "/memfd:"))
		return DESCRIPTOR_MEMFD;
	if (span_starts(target, "/dev/") && !span_starts(target, "/dev/shm/"))
		return DESCRIPTOR_DEVICE;
	return span_starts(target, "/") ? DESCRIPTOR_FILE : DESCRIPTOR_OTHER;
}

static const char *protocol_of(struct evidence *ev, const struct process *p, pid_t fd)
{
	char protocol[32] = { 0 };

	return getxattr(path_format("/proc/self/fd/%d/fd/%d", p->dir, fd).text,
			"system.sockprotoname", protocol, sizeof protocol - 1) > 0
		       ? evidence_text(ev, protocol)
		       : NULL;
}

static void add_descriptor(struct evidence *ev, const struct process *p, pid_t fd)
{
	struct path target;
	struct err e;

	if (!io_read_link(p->dir, path_format("fd/%d", fd).text, &target, &e)) {
		if (e.code != ENOENT)
			evidence_gap(ev, GAP_FDS, "%s", strerror(e.code));
		return;
	}
	struct descriptor d = { (uint64_t)fd, kind_of(span_of(target.text)),
				evidence_text(ev, target.text) };
	if (d.kind == DESCRIPTOR_SOCKET)
		d.protocol = protocol_of(ev, p, fd);
	LIST_PUSH(&ev->arena, &ev->process.fds, d);
}

static void describe_sockets(struct evidence *ev, const struct process *p, enum socket_table table)
{
	struct open_sockets wanted = { 0 };
	SCOPED(buf) text = { 0 };
	struct err e;

	VEC_EACH(d, &ev->process.fds)
		if (socket_table_of(d->protocol) == table)
			ignore_result(VEC_PUSH(&wanted, ERR_IGNORED,
					       (struct open_socket){ socket_inode_of(d), d }));
	if (wanted.len > 0 &&
	    !io_read_file(p->dir, path_format("net/%s", socket_table_name(table)).text, 32 * MIB,
			  &text, &e))
		evidence_gap(ev, GAP_SOCKET_ADDRESSES, "%s", e.text);
	sockets_describe(&wanted, table, buf_span(&text), &ev->arena);
	VEC_RELEASE(&wanted);
}

void survey_fds(struct evidence *ev, const struct process *p)
{
	SCOPED(ids) fds = { 0 };
	struct err e;

	if (!ids_list(p->dir, "fd", FDS_MAX, &fds, &e)) {
		evidence_gap(ev, GAP_FDS, "%s", e.text);
		return;
	}
	ev->process.fd_count = number_of(fds.len);
	ev->process.fds.is_known = true;
	if (fds.len > FDS_LISTED_MAX)
		evidence_gap(ev, GAP_FDS, "only the first %d of %zu are listed", FDS_LISTED_MAX,
			     fds.len);
	for (size_t i = 0; i < MIN(fds.len, FDS_LISTED_MAX); i++)
		add_descriptor(ev, p, fds.items[i]);
	for (enum socket_table table = 0; table < TABLE_COUNT; table++)
		describe_sockets(ev, p, table);
}
