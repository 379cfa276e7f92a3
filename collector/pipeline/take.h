/* The steps of a job that need the process to be held. Their failures degrade the job. */
#pragma once

#include "collector/pipeline/job.h"

/* Opens its memory and reads its map. */
MUST_USE bool job_open_memory(struct job *j, const struct process *p, struct err *e);

/* Parses `image.notes.bytes`. */
MUST_USE bool job_take_notes(struct job *j, const struct arch *arch, struct err *e);
/* The stacks, through `memory`; then it is known whether the hold lasted for them. */
void job_take_stacks(struct job *j, struct reader memory);
/* The modules; and their files, if the process's memory is open. */
void job_take_modules(struct job *j);

/* Claims and reserves the stage. Returns whether `bytes` fit. */
bool job_reserve_stage(struct job *j, uint64_t bytes);
/* Whether that much can be copied, or else compressed, within `ns`, at the best speeds seen. */
bool job_can_make_it(uint64_t bytes, bool is_staged, uint64_t ns);

/* Completes notes of our own making, once the map is final. */
MUST_USE bool job_add_file_note(struct job *j, struct err *e);
/* Lays out a core of the live process, as the kernel would. */
MUST_USE bool job_make_layout(struct job *j, struct err *e);
/*
 * Copies the core that `image.layout` describes to the stage, or else into the bundle, and lets
 * the process go. After a failure it is still held, if it was. `copied` may be NULL.
 */
MUST_USE bool job_take_core(struct job *j, const struct saved_pages *copied, struct err *e);

/* If the hold has lapsed, says how: ERR_DEADLINE or ESRCH. */
MUST_USE bool job_check_hold(const struct job *j, struct err *e);
/* For a hold that is known to have lapsed. Always false. */
bool job_explain_lapse(const struct job *j, struct err *e);

/* Records that only `size` bytes of the core that `image.layout` describes are there. */
void job_note_truncation(struct job *j, uint64_t size, const char *why);
/* Fills in what `process` lacks from the notes. */
void job_identify_from_notes(struct job *j);
/* For a core that is all that we have: identity, modules and stacks come from it alone. */
MUST_USE bool job_take_from_core(struct job *j, struct reader file, struct err *e);
