#include "collector/hold/hold.h"

#include "base/sys/clock.h"

void hold_release(struct hold *h)
{
	hold_let_go(h);
	live_memory_release(&h->memory);
}

bool hold_open_memory(struct hold *h, const struct process *p, struct mappings *map, struct err *e)
{
	live_memory_release(&h->memory);
	return live_memory_open(&h->memory, p, map, e) && mappings_read(map, p->dir, e);
}

void hold_begin(struct hold *h, struct hold_method method)
{
	h->method = method;
	h->is_active = true;
}

void hold_let_go(struct hold *h)
{
	if (TAKE(h->is_active))
		h->held_ns = h->method.let_go(h->method.context, &h->warning);
}

bool hold_has_lapsed(const struct hold *h)
{
	return hold_is_active(h) && !h->method.is_intact(h->method.context);
}

bool hold_explain_lapse(const struct hold *h, struct err *e)
{
	if (deadline_passed(h->method.deadline))
		return err_set(e, ERR_DEADLINE, "time ran out");
	if (h->method.early_end)
		return err_set(e, h->method.early_end_code, "%s", h->method.early_end);
	return err_set(e, ESRCH, "the process went away while it was being copied");
}
