#include "capture/trace/register_set.h"

#include <sys/ptrace.h>
#include <sys/uio.h>

bool register_set_read(pid_t tid, uint32_t type, size_t size_max, struct buf *out)
{
	buf_truncate(out, 0);
	struct iovec vector = { buf_extend(out, size_max), size_max };
	const bool got =
		vector.iov_base && ptrace(PTRACE_GETREGSET, tid, pointer_of(type), &vector) == 0;
	buf_truncate(out, got ? vector.iov_len : 0);
	return got;
}
