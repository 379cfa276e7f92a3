/* The function of each command. command_table.c gives them their names and options. */
#pragma once

#include "cli/options.h"

#define VERSION "0.1.0"

MUST_USE bool cmd_crash(struct invocation *in, struct err *e);
MUST_USE bool cmd_listen(struct invocation *in, struct err *e);
MUST_USE bool cmd_debug(struct invocation *in, struct err *e);
MUST_USE bool cmd_diff(struct invocation *in, struct err *e);
MUST_USE bool cmd_doctor(struct invocation *in, struct err *e);
MUST_USE bool cmd_heap(struct invocation *in, struct err *e);
MUST_USE bool cmd_import(struct invocation *in, struct err *e);
MUST_USE bool cmd_install(struct invocation *in, struct err *e);
MUST_USE bool cmd_keygen(struct invocation *in, struct err *e);
MUST_USE bool cmd_list(struct invocation *in, struct err *e);
MUST_USE bool cmd_logs(struct invocation *in, struct err *e);
MUST_USE bool cmd_open(struct invocation *in, struct err *e);
MUST_USE bool cmd_pin(struct invocation *in, struct err *e);
MUST_USE bool cmd_prune(struct invocation *in, struct err *e);
MUST_USE bool cmd_rekey(struct invocation *in, struct err *e);
MUST_USE bool cmd_report(struct invocation *in, struct err *e);
MUST_USE bool cmd_rm(struct invocation *in, struct err *e);
MUST_USE bool cmd_run(struct invocation *in, struct err *e);
MUST_USE bool cmd_share(struct invocation *in, struct err *e);
MUST_USE bool cmd_ship(struct invocation *in, struct err *e);
MUST_USE bool cmd_show(struct invocation *in, struct err *e);
MUST_USE bool cmd_snapshot(struct invocation *in, struct err *e);
MUST_USE bool cmd_stack(struct invocation *in, struct err *e);
MUST_USE bool cmd_timeline(struct invocation *in, struct err *e);
MUST_USE bool cmd_uninstall(struct invocation *in, struct err *e);
MUST_USE bool cmd_unpin(struct invocation *in, struct err *e);
MUST_USE bool cmd_verify(struct invocation *in, struct err *e);
MUST_USE bool cmd_watch(struct invocation *in, struct err *e);
