#include "capture/survey/survey.h"

#include <sys/xattr.h>

#include "capture/survey/sockets.h"

enum { FDS_MAX = 1 << 21, FDS_LISTED_MAX = 1 << 14 };

static const char *kind_of(struct span target)
{
	if (span_starts(target, "socket:"))
		return "socket";
	if (span_starts(target, "pipe:"))
		return "pipe";
	if (span_starts(target, "/memfd:"))
		return "memfd";
	if (span_starts(target, "/dev/") && !span_starts(target, "/dev/shm/"))
		return "device";
	return span_starts(target, "/") ? "file" : "other";
}

/* Notes a socket under its inode, in `tables` under the name of the table that will have it. */
static void note_socket(json_t *tables, json_t *entry, const struct process *p, pid_t fd,
			struct span target)
{
	char protocol[32] = { 0 };
	if (getxattr(path_format("/proc/self/fd/%d/fd/%d", p->dir, fd).text, "system.sockprotoname",
		     protocol, sizeof protocol - 1) <= 0)
		return;
	json_put_text(entry, "protocol", protocol);
	span_cut(&target, '[');
	char inode[24];
	span_copy(span_cut(&target, ']'), inode, sizeof inode);
	if (socket_table_name(protocol))
		json_array_append(json_list(json_child(tables, socket_table_name(protocol)), inode),
				  entry);
}

void survey_fds(struct untyped_evidence *ev, const struct process *p)
{
	json_t *process = json_child(ev->json, "process");
	json_auto_t *tables = json_object();
	SCOPED(ids) fds = { 0 };
	struct err e;
	if (!ids_list(p->dir, "fd", FDS_MAX, &fds, &e)) {
		untyped_evidence_gap(ev, "fds", "%s", e.text);
		return;
	}
	json_put_count(process, "fd_count", fds.len);
	json_t *list = json_list(process, "fds");
	if (fds.len > FDS_LISTED_MAX)
		untyped_evidence_gap(ev, "fds", "only the first %d of %zu are listed", FDS_LISTED_MAX,
			     fds.len);
	for (size_t i = 0; i < MIN(fds.len, FDS_LISTED_MAX); i++) {
		struct path target;
		if (!io_read_link(p->dir, path_format("fd/%d", fds.items[i]).text, &target, &e)) {
			if (e.code != ENOENT)
				untyped_evidence_gap(ev, "fds", "%s", strerror(e.code));
			continue;
		}
		json_t *entry = json_append_object(list);
		json_put_count(entry, "fd", (uint64_t)fds.items[i]);
		json_put_text(entry, "kind", kind_of(span_of(target.text)));
		json_put_text(entry, "target", target.text);
		if (json_text_is(entry, "kind", "socket"))
			note_socket(tables, entry, p, fds.items[i], span_of(target.text));
	}

	const char *table = NULL;
	json_t *wanted = NULL;
	json_object_foreach(tables, table, wanted) {
		SCOPED(buf) text = { 0 };
		if (!io_read_file(p->dir, path_format("net/%s", table).text, 32 * MIB, &text, &e))
			untyped_evidence_gap(ev, "socket addresses", "%s", e.text);
		sockets_describe(wanted, table, buf_span(&text));
	}
}
