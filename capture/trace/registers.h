/* The registers of stopped threads, and the notes of a core that are made of them. */
#pragma once

#include "bundle/elf/notes.h"
#include "capture/evidence.h"
#include "capture/trace/stop.h"

/* Adds a record for each thread that is stopped, with `first` first. Call it from the tracer. */
void registers_read_all(const struct stop *s, pid_t first, struct buf *records);

/*
 * Makes the notes from those records, all but the list of files. `siginfo` may be empty.
 * `ev` has the survey of the process.
 */
MUST_USE bool registers_make_notes(struct span records, const struct process *p,
				   const struct untyped_evidence *ev, struct span siginfo,
				   struct buf *notes, const struct arch **arch, struct err *e);

/* What differs between processors. */

/* Does beforehand what would lengthen a pause. */
void registers_prepare(void);
/* Replaces `out` with one register set. */
MUST_USE bool register_set_read(pid_t tid, uint32_t type, size_t size_max, struct buf *out);
/* Adds the notes for a thread's floating-point and vector registers. */
void registers_add_extended(pid_t tid, const struct arch *arch, struct buf *notes);
