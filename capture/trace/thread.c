#include "capture/trace/thread.h"

bool thread_read(pid_t tid, const char *name, struct buf *out)
{
	return io_read_file(AT_FDCWD, path_format("/proc/%d/task/%d/%s", tid, tid, name).text,
			    STATUS_MAX, out, ERR_IGNORED);
}

bool status_has_signal(struct span status, const char *key, int signal)
{
	uint64_t set = 0;

	return span_to_u64(span_field(status, key), 16, &set) && set >> (signal - 1) & 1;
}

bool thread_is_of(pid_t tid, pid_t pid)
{
	SCOPED(buf) status = { 0 };

	return thread_read(tid, "status", &status) &&
	       status_first(buf_span(&status), "Tgid:") == (uint64_t)pid;
}
