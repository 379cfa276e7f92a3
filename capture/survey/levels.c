#include "capture/survey/survey.h"

enum { FDS_COUNTED_MAX = 1 << 16, THREADS_LOOKED_AT_MAX = 64 };

/* From Linux 6.2 the folder's size is the count, which spares us the listing. */
static bool count_fds(const struct process *p, uint64_t *out)
{
	SCOPED(ids) fds = { 0 };
	struct file_id folder;

	if (io_identify(p->dir, "fd", &folder, ERR_IGNORED) && folder.size > 0) {
		*out = folder.size;
		return true;
	}
	const bool is_listed = ids_list(p->dir, "fd", FDS_COUNTED_MAX, &fds, ERR_IGNORED);
	*out = fds.len;
	return is_listed;
}

static bool has_blocked_thread(const struct process *p, uint64_t thread_count)
{
	SCOPED(ids) tids = { 0 };

	if (thread_count <= THREADS_LOOKED_AT_MAX)
		ignore_result(ids_list(p->dir, "task", THREADS_MAX, &tids, ERR_IGNORED));
	VEC_EACH(tid, &tids) {
		SCOPED(buf) stat = { 0 };
		if (io_read_file(p->dir, path_format("task/%d/stat", *tid).text, 4 * KIB, &stat,
				 ERR_IGNORED) &&
		    span_is(stat_word(buf_span(&stat), STAT_STATE), "D"))
			return true;
	}
	return false;
}

void survey_levels(struct levels *levels, const struct process *p, struct arena *arena)
{
	SCOPED(buf) text = { 0 };
	uint64_t fds = 0;

	if (!io_read_file(p->dir, "status", STATUS_MAX, &text, ERR_IGNORED))
		return;
	const struct span status = buf_span(&text);
	const uint64_t threads = status_first(status, "Threads:");
	LIST_PUSH(arena, &levels->memory_bytes,
		  (status_first(status, "RssAnon:") + status_first(status, "VmSwap:")) * KIB);
	LIST_PUSH(arena, &levels->threads, threads);
	if (count_fds(p, &fds))
		LIST_PUSH(arena, &levels->fds, fds);
	levels->blocked = number_of(levels->blocked.value + has_blocked_thread(p, threads));
}
