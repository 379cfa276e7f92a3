/* The commands. Dispatch, help and the check of the man page all read one table. */
#pragma once

#include "cli/options.h"

#define VERSION "0.1.0"

struct command {
	const char *name, *operands, *summary;
	bool (*run)(struct invocation *in, struct err *e);
	uint64_t options; /* besides --store and --help */
	size_t operands_min, operands_max;
	enum tail_rule tail;
};

/* An unknown name is ERR_USAGE. */
MUST_USE bool command_find(const char *name, const struct command **out, struct err *e);
uint64_t command_options(const struct command *c);
void command_print_help(const struct command *c);
void commands_print_help(void);

MUST_USE bool cmd_crash(struct invocation *in, struct err *e);
MUST_USE bool cmd_debug(struct invocation *in, struct err *e);
MUST_USE bool cmd_diff(struct invocation *in, struct err *e);
MUST_USE bool cmd_doctor(struct invocation *in, struct err *e);
MUST_USE bool cmd_import(struct invocation *in, struct err *e);
MUST_USE bool cmd_install(struct invocation *in, struct err *e);
MUST_USE bool cmd_keygen(struct invocation *in, struct err *e);
MUST_USE bool cmd_list(struct invocation *in, struct err *e);
MUST_USE bool cmd_open(struct invocation *in, struct err *e);
MUST_USE bool cmd_pin(struct invocation *in, struct err *e);
MUST_USE bool cmd_prune(struct invocation *in, struct err *e);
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
