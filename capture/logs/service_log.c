#include "capture/logs/service_log.h"

#include "base/data/json.h"
#include "base/sys/clock.h"
#include "base/sys/command.h"

#define JOURNAL_TIME (2 * SECOND)
#define KUBELET_LOGS "/var/log/containers"
enum { JOURNAL_LINES = 200, CONTAINERS_MAX = 1 << 14 };

/* A line is {"log":"text\n",...}, or "TIME STREAM TAG text", where the tag P is for part of a line.
 */
void service_log_decode(struct buf *out, struct span log)
{
	while (log.len > 0) {
		struct span line = span_cut(&log, '\n');
		json_auto_t *entry = NULL;
		if (span_starts(line, "{") && json_parse(line, &entry, ERR_IGNORED)) {
			buf_add_text(out, json_text_or(entry, "log", ""));
			continue;
		}
		span_cut(&line, ' ');
		if (!span_skip(&line, "stdout ") && !span_skip(&line, "stderr "))
			continue;
		const bool is_part = span_starts(span_cut(&line, ' '), "P");
		buf_add(out, line);
		buf_add_text(out, is_part ? "" : "\n");
	}
}

static struct path kubelet_log_of(const char *id)
{
	const struct path ending = path_format("-%s.log", id);
	SCOPED(strings) names = { 0 };

	ignore_result(io_list(AT_FDCWD, KUBELET_LOGS, CONTAINERS_MAX, &names, ERR_IGNORED));
	VEC_EACH(name, &names)
		if (span_ends(span_of(*name), ending.text))
			return path_format(KUBELET_LOGS "/%s", *name);
	return (struct path){ "" };
}

/* The files are read with our own ids, so the id must be one that only root can have chosen. */
static bool attach_container_log(const char *id, struct evidence *ev)
{
	const struct path paths[] = {
		kubelet_log_of(id),
		path_format("/var/lib/docker/containers/%s/%s-json.log", id, id),
		path_format("/var/lib/containers/storage/overlay-containers/%s/userdata/ctr.log",
			    id)
	};
	SCOPED(file_helper) helper = { .ids = { geteuid(), getegid() } };
	SCOPED_FD int root = open("/", O_PATH | O_CLOEXEC);

	ARRAY_EACH(path, paths) {
		SCOPED(helper_file) f = { 0 };
		SCOPED(buf) log = { 0 };
		SCOPED(buf) text = { 0 };
		if (!*path->text ||
		    !file_helper_open(&helper, root, path->text, LINK_FOLLOW, &f, ERR_IGNORED) ||
		    !logs_read_end(&f, LOG_TAIL_MAX, &log, ERR_IGNORED))
			continue;
		service_log_decode(&text, buf_span(&log));
		logs_add(ev, "container", "the end of its container's log", buf_span(&text));
		return true;
	}
	return false;
}

static void attach_journal(const char *match, uint64_t deadline, struct evidence *ev)
{
	const uint64_t start_ns =
		ev->process.start_ticks.value * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
	const uint64_t age_ns = subtract_capped(clock_ns(CLOCK_BOOTTIME), start_ns);
	const uint64_t since_ns = subtract_capped(clock_ns(CLOCK_REALTIME), age_ns + SECOND);
	SCOPED(buf) command = { 0 };
	SCOPED(buf) output = { 0 };
	struct err e;

	if (access("/run/systemd/journal/stdout", F_OK) != 0)
		return;
	/* An earlier process may have had its PID. */
	buf_printf(&command,
		   "journalctl --quiet --no-pager --boot --output=cat --lines=%d --since=@%lu %s",
		   JOURNAL_LINES, since_ns / SECOND, match);
	if (command_run(buf_text(&command), &(struct strings){ 0 }, LOG_TAIL_MAX,
			MIN(deadline, deadline_in(JOURNAL_TIME)), &output, &e) ||
	    e.code == EFBIG)
		logs_add(ev, "journal", "its last entries in the journal", buf_span(&output));
	else
		evidence_add_gap(ev, (struct gap){ GAP_FILE, "journal", e.text });
}

static bool is_socket(int handle)
{
	struct file_id id;

	return handle > 0 && io_identify(handle, "", &id, ERR_IGNORED) && S_ISSOCK(id.mode);
}

void service_log_attach(const struct logs *l, uint64_t deadline, struct evidence *ev)
{
	const struct container_info *container = &ev->process.container;

	if (span_only(span_of(container->id), "0123456789abcdef") && !container->delegated.value) {
		if (!attach_container_log(container->id, ev))
			attach_journal(path_format("CONTAINER_ID_FULL=%s", container->id).text,
				       deadline, ev);
	} else if (ev->process.unit && (is_socket(l->streams[0]) || is_socket(l->streams[1]))) {
		attach_journal(phrase_format("_PID=%lu", ev->process.pid.value).text, deadline, ev);
	}
}
