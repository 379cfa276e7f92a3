/* The table of commands, which dispatch, help and the check of the man page all read. */
#pragma once

#include "cli/options.h"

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
