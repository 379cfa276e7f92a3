/* Which of a command's failing exits are captured. */
#pragma once

#include "bundle/evidence/evidence.h"
#include "capture/process.h"
#include "capture/trace/tee.h"

enum exit_rule {
	ON_EXIT_CRASH,	 /* those that a runtime has declared a crash */
	ON_EXIT_FAILURE, /* those, and the command's own */
	ON_EXIT_NEVER,
};

/* The caller sets the first member. */
struct exit_judge {
	enum exit_rule rule;
	/* Output up to `judged_len` of this file or pipe is older than the command, or has been
	 * used. */
	struct file_id judged_file;
	uint64_t judged_len;
	struct arena arena;
	struct exception printed; /* by the process that was last found to have crashed */
};

void exit_judge_release(struct exit_judge *j);
/* Call it before the command starts. */
void exit_judge_begin(struct exit_judge *j);
/* Whether the runtime of the process, which is exiting, has reported a crash. Sets `printed`. */
bool exit_is_declared(struct exit_judge *j, const struct tee *tee, pid_t tid, int status);
/* Puts `printed` into the evidence, which borrows it. */
void exit_describe(const struct exit_judge *j, int status, struct evidence *ev);
/* Attaches what the tee has seen, if the process's standard error leads there. */
void exit_attach_output(const struct tee *tee, const struct process *p, struct evidence *ev);
