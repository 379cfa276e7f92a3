#include "collector/hold/copied.h"

#include "base/sys/clock.h"
#include "capture/memory/copier.h"

bool copied_hold_fill(struct page_copy *copy, struct mappings *map, struct hold *stopped,
		      struct err *e)
{
	SCOPED(copier) copier = { &stopped->memory, copy };

	return mappings_read(map, stopped->memory.dir, e) &&
	       live_memory_check_room(&stopped->memory, e) &&
	       copier_take(&copier, map, NULL, stopped->method.deadline, e);
}

static bool is_intact(void *context)
{
	(void)context;
	return true;
}

static uint64_t let_go(void *context, struct err *warning)
{
	(void)warning;
	const struct stop_hold *stop = context;

	return stop->tracer.held_ns;
}

void copied_hold_begin(struct stop_hold *stop, const struct page_copy *copy, uint64_t limit_ns,
		       struct hold *hold)
{
	tracer_resume(&stop->tracer);
	hold->memory.copy = copy;
	hold->limit = (struct hold_limit){ .ns = limit_ns };
	hold_begin(hold, (struct hold_method){ is_intact, let_go, stop, deadline_in(limit_ns),
					       .registers = &stop->tracer.registers,
					       .has_final_map = true, .is_on_stage = true });
}
