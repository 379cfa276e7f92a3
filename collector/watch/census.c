#include "collector/watch/census.h"

/* How many old processes each census checks for a new name. They take turns. */
enum { CHECKS_MAX = 128 };

void census_release(struct census *c)
{
	VEC_RELEASE(&c->entries);
}

/* Returns whether the name has changed. */
static bool update_comm(struct census_entry *entry)
{
	SCOPED(buf) text = { 0 };

	if (!io_read_file(AT_FDCWD, path_format("/proc/%lu/comm", entry->pid).text, KIB, &text,
			  ERR_IGNORED))
		return false;
	const struct span comm = span_slice(buf_span(&text), 0, sizeof entry->comm - 1);
	const bool has_changed = !span_is(comm, entry->comm);
	span_copy(comm, entry->comm, sizeof entry->comm);
	return has_changed;
}

void census_settle(struct census *c, pid_t pid)
{
	struct census_entry *entry = VEC_FLOOR(&c->entries, pid, (uint64_t)pid);

	if (entry && entry->pid == (uint64_t)pid)
		entry->is_settled = true;
}

/* Returns whether the process needs a look. A new one gets two, since it may be about to exec. */
static bool revisit(struct census_entry *entry, bool is_known, bool has_turn)
{
	const bool was_new = entry->is_new;

	entry->is_new = !is_known;
	if (!is_known)
		return true;
	return ((was_new || has_turn) && update_comm(entry)) || was_new;
}

bool census_take(struct census *c, bool lists_all, struct ids *out, struct err *e)
{
	SCOPED(ids) pids = { 0 };
	SCOPED(census) now = { 0 };
	size_t checks = 0;

	if (!ids_list(AT_FDCWD, "/proc", PROCESSES_MAX, &pids, e))
		return false;
	VEC_EACH(pid, &pids) {
		const struct census_entry *old = VEC_FLOOR(&c->entries, pid, (uint64_t)*pid);
		const bool is_known = old && old->pid == (uint64_t)*pid;
		struct census_entry entry =
			is_known ? *old : (struct census_entry){ (uint64_t)*pid };
		const bool has_turn = is_known && !entry.is_settled && *pid >= c->next_turn &&
				      checks < CHECKS_MAX;
		if (has_turn && ++checks == CHECKS_MAX)
			now.next_turn = *pid + 1;
		const bool needs_look = revisit(&entry, is_known, has_turn) || lists_all;
		if ((needs_look && !VEC_PUSH(out, e, *pid)) || !VEC_PUSH(&now.entries, e, entry))
			return false;
	}
	census_release(c);
	*c = TAKE(now);
	return true;
}
