/*
 * Unwinding a thread, which moves between three stacks: its goroutine's, its own (the "system
 * stack", for the scheduler and for C), and one for signals.
 */
#pragma once

#include "analysis/sandboxed/go/process.h"

/* As `step` and `resume` of a `struct runtime_reader`. */
enum step_result go_thread_step(struct go_process *go, struct walk *w);
bool go_thread_resume(struct go_process *go, struct walk *w);
