/* The floating-point and vector registers. Each processor has a file that implements this. */
#pragma once

#include <sys/types.h>

#include "base/data/buf.h"
#include "bundle/elf/arch.h"

/* Does beforehand the work that would otherwise lengthen a pause. */
void registers_prepare(void);
/* Adds the notes for these registers of a stopped thread. */
void registers_add_extended(pid_t tid, const struct arch *arch, struct buf *notes);
