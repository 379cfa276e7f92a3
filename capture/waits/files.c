#include "capture/waits/files.h"

static struct path target_of(const struct sleeper *sleeper, mode_t *type)
{
	const struct phrase name = phrase_format("fd/%d", sleeper->call.fd);
	struct path target = { "" };
	struct file_id id = { 0 };

	ignore_result(io_read_link(sleeper->process->dir, name.text, &target, ERR_IGNORED) &&
		      io_identify(sleeper->process->dir, name.text, &id, ERR_IGNORED));
	*type = id.mode & S_IFMT;
	return target;
}

/* Another process's paths are its own, unless the target has that file too. */
static void add_edge(struct wait_search *s, struct wait_edge edge, const char *path)
{
	const uint64_t target = (uint64_t)s->target->pid;

	if (edge.waiter.pid.value == target || edge.holder.pid.value == target)
		edge.object = evidence_text(s->evidence, path);
	wait_search_add(s, edge);
}

/* The one process that has the other end, which is the waiter's own only if no other has; or 0. */
static pid_t other_end(struct opener_range openers, pid_t waiter, mode_t access)
{
	pid_t found = 0;
	bool has_own = false;

	VEC_EACH(opener, &openers) {
		if (opener->pid == found || !opener_may(opener, access))
			continue;
		if (opener->pid != waiter && found != 0)
			return 0;
		has_own = has_own || opener->pid == waiter;
		found = opener->pid == waiter ? found : opener->pid;
	}
	return found != 0 ? found : has_own ? waiter : 0;
}

void find_pipe_wait(struct wait_search *s, const struct sleeper *sleeper)
{
	const bool writes = sleeper->call.kind == CALL_WRITE;
	mode_t type = 0;

	if (!writes && sleeper->call.kind != CALL_READ)
		return;
	const struct path pipe = target_of(sleeper, &type);
	if (type != S_IFIFO)
		return;
	struct wait_edge edge = edge_of_sleeper(sleeper, writes ? WAIT_PIPE_FULL : WAIT_PIPE_EMPTY);
	const pid_t holder = other_end(openers_of(&s->openers, pipe.text), sleeper->process->pid,
				       writes ? S_IRUSR : S_IWUSR);
	/* A process that we could not see may have it too. */
	if (holder != sleeper->process->pid || !s->openers.is_partial)
		edge.holder = party_of_process(holder);
	add_edge(s, edge, pipe.text);
}

/*
 * /proc/locks lists each lock, and beneath it those who wait for it, as in
 * "3: -> POSIX ADVISORY WRITE 812 fe:01:1311 0 EOF". Gives the holder for the waiter's line, or 0.
 */
static pid_t holder_in_table(pid_t waiter, uint64_t inode)
{
	SCOPED(buf) table = { 0 };
	uint64_t holder = 0;

	ignore_result(io_read_file(AT_FDCWD, "/proc/locks", 16 * MIB, &table, ERR_IGNORED));
	for (struct span lines = buf_span(&table); lines.len > 0;) {
		struct span line = span_cut(&lines, '\n');
		uint64_t pid = 0, its_inode = 0;
		span_word(&line);
		const bool is_waiter = span_is(span_word(&line), "->");
		for (size_t skipped = 0; skipped < 2U + is_waiter; skipped++)
			span_word(&line);
		ignore_result(span_to_u64(span_word(&line), 10, &pid));
		struct span file = span_word(&line);
		if (!is_waiter)
			holder = pid;
		else if (pid == (uint64_t)waiter &&
			 span_to_u64(span_cut_last(&file, ':'), 10, &its_inode) &&
			 its_inode == inode)
			return (pid_t)holder;
	}
	return 0;
}

/*
 * A flock or an OFD lock belongs to an open file, so it outlives the process that took it if a
 * child has inherited that. The table then names nobody, or one who is gone.
 */
static pid_t find_lock_holder(struct wait_search *s, const struct sleeper *sleeper,
			      const char *path)
{
	const struct opener_range openers = openers_of(&s->openers, path);
	struct file_id file = { 0 };
	pid_t found = 0;

	ignore_result(io_identify(sleeper->process->dir,
				  phrase_format("fd/%d", sleeper->call.fd).text, &file,
				  ERR_IGNORED));
	const pid_t named = holder_in_table(sleeper->process->pid, file.inode);
	VEC_EACH(opener, &openers)
		if (opener_has_lock(opener) &&
		    (opener->pid == named || found == 0 || found == sleeper->process->pid))
			found = found == named && named != 0 ? found : opener->pid;
	return found != 0 || access(path_format("/proc/%d", named).text, F_OK) != 0 ? found : named;
}

void find_file_lock_wait(struct wait_search *s, const struct sleeper *sleeper)
{
	mode_t type = 0;

	if (sleeper->call.kind != CALL_LOCK_FILE)
		return;
	const struct path file = target_of(sleeper, &type);
	struct wait_edge edge = edge_of_sleeper(sleeper, WAIT_FILE_LOCK);
	edge.holder = party_of_process(find_lock_holder(s, sleeper, file.text));
	add_edge(s, edge, file.text);
}
