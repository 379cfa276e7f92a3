/* The registers of stopped threads, and the notes of a core that are made of them. */
#pragma once

#include "bundle/elf/notes.h"
#include "bundle/evidence/evidence.h"
#include "capture/trace/stop.h"

/* Adds a record for each thread that is stopped, with `first` first. Call it from the tracer. */
void registers_read_all(const struct stop *s, pid_t first, struct buf *records);

/*
 * Makes the notes from those records, all but the list of files. `siginfo` may be empty.
 * `ev` has the survey of the process.
 */
MUST_USE bool registers_make_notes(struct span records, const struct process *p,
				   const struct evidence *ev, struct span siginfo,
				   struct buf *notes, const struct arch **arch, struct err *e);
