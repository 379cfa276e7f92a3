/* What triage readers may see of a signal. */
#pragma once

#include "capture/memory/mappings.h"

/* Where the thread was when the signal came. */
struct fault_place {
	const struct mappings *mappings;
	uint64_t pc, sp;
};

/* Only the signal's number and name. */
struct fault fault_of_signal(int number, struct arena *arena);
/* Adds where the access went, as far as triage may know that. */
void fault_describe_address(struct fault *fault, uint64_t address, struct fault_place place,
			    struct arena *arena);
/* Sets `fatal`, the code, and the sender. */
void signal_describe(struct signal_info *signal, const struct core_signal *s,
		     struct fault_place place, struct arena *arena);
