/* What a dead process's address space goes on holding, and a new process may need. */
#pragma once

#include "capture/memory/mappings.h"

/* EBUSY, with the reason, if the address space could stop a new process from starting. */
MUST_USE bool restart_check_hazards(const struct process *p, const struct mappings *map,
				    struct err *e);

/* The memory that a new process needs to become as large as this one. */
uint64_t restart_bytes(const struct process *p);
