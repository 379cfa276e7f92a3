#include "capture/modules/choose.h"

#include <sys/resource.h>

/* Each module takes a descriptor, and some take more for their debug files. */
static size_t files_max(void)
{
	enum { FOR_OTHER_USES = 256 };
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return MIN(MODULE_FILES_MAX, MAX(subtract_capped(limit.rlim_cur, FOR_OTHER_USES) / 2, 64));
}

static void keep(struct module *m, size_t *room)
{
	if (!m || !m->is_left_out || *room == 0)
		return;
	m->is_left_out = false;
	*room -= !m->is_vdso;
}

static void keep_code_at(struct modules *all, uint64_t address, size_t *room)
{
	const struct mapping *mapping = mappings_find(all->mappings, address);

	if (mapping && mapping->access & PF_X)
		keep(modules_at(all, address), room);
}

void modules_choose(struct modules *all, const struct arch *arch, const struct core_notes *notes,
		    const struct saved_pages *stacks, struct evidence *ev)
{
	const size_t most = files_max();
	size_t room = most;
	uint64_t unscanned = stacks->bytes.len; /* threads may share a range */

	if (all->len <= most)
		return;
	VEC_EACH(m, all)
		m->is_left_out = true;
	keep(all->exe, &room);
	VEC_EACH(thread, &notes->threads) {
		const uint64_t *slots = thread->registers.slots;
		keep_code_at(all, slots[arch->pc_slot], &room);
		if (arch->link_slot)
			keep_code_at(all, slots[arch->link_slot], &room);
		const struct span stack =
			span_slice(saved_pages_at(stacks, slots[arch->sp_slot]), 0, unscanned);
		unscanned -= stack.len;
		for (struct cursor c = cursor_at(stack, 0); c.rest.len >= arch->word;)
			keep_code_at(all, cursor_le(&c, arch->word), &room);
	}
	/* What was loaded first lies highest, and is most likely to be needed. */
	for (size_t n = all->len; n > 0; n--)
		keep(&all->items[n - 1], &room);
	evidence_gap(ev, GAP_MODULES,
		     "it has %zu, and the files of only %zu are kept, first those that its stacks "
		     "are in",
		     all->len, most);
}
