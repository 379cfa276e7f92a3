/* What triage readers may see of a signal. */
#pragma once

#include "capture/memory/mappings.h"

struct fault_place {
	const struct mappings *mappings;
	uint64_t pc, sp;
};

/* Sets `number` and `name`. */
void signal_describe_number(json_t *signal, int number);
/* Those, `code`, and the sender or the fault. */
void signal_describe(json_t *signal, const struct core_signal *s, struct fault_place place);
/* For a fault that is known only from its handler's frame. `address` may be NULL. */
void signal_describe_handled(json_t *signal, int number, const uint64_t *address,
			     struct fault_place place);
