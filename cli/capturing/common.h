/* What snapshot, run and import share: their flags, and what they print. */
#pragma once

#include "cli/options.h"
#include "collector/pipeline/request.h"

/* It points into itself, so it must not be moved. */
struct capturing {
	struct config config;
	struct section flags;
	struct request request;
	bool leaves_stdout; /* standard output is the command's, or the bundle's */
	bool lacks_a_core;  /* a bundle fell short of --require-core */
	bool requires_core, runs_command;
};

void capturing_release(struct capturing *c);
MUST_USE bool capturing_begin(struct capturing *c, const struct invocation *in, struct err *e);
/* Fails if --require-core was not met. */
MUST_USE bool capturing_end(const struct capturing *c, struct err *e);

/* Sets what the options that stand for settings say. */
MUST_USE bool settings_of_options(const struct invocation *in, struct section *out, struct err *e);
