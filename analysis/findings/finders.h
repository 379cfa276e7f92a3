/* Each finder looks for one kind of trouble, and appends what it finds to `ev->findings`. */
#pragma once

#include "bundle/evidence/evidence.h"

/* signal.c */
void find_cause_of_death(struct evidence *ev);
/* locks.c */
void find_stopped_process(struct evidence *ev);
void find_deadlocks(struct evidence *ev);
/* cpu.c */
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
