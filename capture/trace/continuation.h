/*
 * Having a stopped thread complete a transfer by itself, with no tracer.
 *
 * A few instructions go into the padding at the end of the process's vdso, where they stay, and the
 * remainder goes onto the thread's stack, where a signal frame would. One change of registers then
 * sends the thread there. It makes the calls, adds up their results, and returns to the program.
 * If we die before that change, the thread returns the short count, which is true too.
 */
#pragma once

#include "capture/memory/mappings.h"
#include "capture/trace/call.h"

/*
 * Does nothing if the call `c` has no rest, or if it is not known to be safe. `map` keeps the
 * process's map from one thread to the next, and starts out empty. Call it from the tracer.
 */
void continuation_begin(pid_t tid, struct returning_call c, struct mappings *map);

/*
 * If `c` is a step of a continuation, replaces it with the call that the program made. Only its
 * `pc` and `sp` are looked at.
 */
bool continuation_find_original(struct reader memory, struct returning_call *c);
