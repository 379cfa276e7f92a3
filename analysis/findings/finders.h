/* Each finder looks for one kind of trouble, and appends what it finds to `ev->findings`. */
#pragma once

#include "analysis/waits/answer.h"

/* death.c */
void find_cause_of_death(struct evidence *ev);
/* halted.c */
void find_stopped_process(struct evidence *ev);
void find_unaccepted_connections(struct evidence *ev);
void find_blocked_thread(struct evidence *ev);
/* waits.c */
void find_waits(struct evidence *ev);
/* For the waits of any graph, such as an incident's. */
void findings_add_waits(struct evidence *ev, const struct told_waits *all);
/* climbing.c */
void find_memory_growth(struct evidence *ev);
void find_fd_growth(struct evidence *ev);
void find_thread_growth(struct evidence *ev);
void find_task_growth(struct evidence *ev);
/* cpu.c */
void find_garbage_collection(struct evidence *ev);
void find_cpu_shortage(struct evidence *ev);
void find_busy_thread(struct evidence *ev);
/* trace.c */
void find_long_cpu_wait(struct evidence *ev);
void find_slow_call(struct evidence *ev);
/* limits.c */
void find_oom_kills(struct evidence *ev);
void find_memory_limit(struct evidence *ev);
void find_pressure(struct evidence *ev);
void find_fd_limit(struct evidence *ev);
void find_pid_limit(struct evidence *ev);
/* growth.c */
void find_steady_growth(struct evidence *ev);
/* binaries.c */
void find_replaced_binaries(struct evidence *ev);
