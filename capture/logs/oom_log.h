/*
 * OOM kills as the kernel's log tells them. From Linux 5.0 on, the report of a kill has a summary
 * that names the victim and its cgroup. The kernel prints at most ten reports in five seconds.
 */
#pragma once

#include "bundle/evidence/evidence.h"
#include "capture/logs/kmsg.h"

enum { VICTIM_COMM_LEN = 15 };

struct oom_victim {
	uint64_t sequence; /* of the record with which the summary begins */
	pid_t pid;	   /* in the host's PID namespace */
	uid_t uid;
	char comm[VICTIM_COMM_LEN + 1];
	char *cgroup; /* the path of its memory cgroup, from the host's root */
};

void oom_victim_release(struct oom_victim *v);
/* `summary` is unescaped. A process may have chosen any name in it. */
MUST_USE bool oom_victim_parse(struct span summary, struct oom_victim *out);

/* Follows the log. Its `kmsg.fd` polls with POLLIN when there is more to read. */
struct oom_log {
	struct kmsg kmsg;
	struct buf summary; /* as much of one as has come */
	uint64_t sequence;
};

void oom_log_release(struct oom_log *log);
/* False if the log names no further victim yet, or is not open. */
MUST_USE bool oom_log_next(struct oom_log *log, struct oom_victim *out);

/* The lines of one report, which are empty if the log has lost them. */
struct oom_report {
	/* It has the registers of whichever process ran out of memory, and may list all others. */
	struct buf whole;
	struct buf about_victim;
};

void oom_report_release(struct oom_report *r);
/* Waits a moment for the report's last line. Puts the lines about the victim in `kernel_log`. */
void oom_report_read(struct oom_report *r, const struct oom_victim *v, struct evidence *ev);
