/* Sealing a core that exists already, byte for byte. */
#pragma once

#include "collector/pipeline/request.h"

struct import_options {
	const char *core;    /* "-" is standard input */
	const char *exe;     /* where the executable is, if not where the core says; or NULL */
	const char *sysroot; /* where the core's paths begin; NULL for "/" */
};

MUST_USE bool import_core(const struct request *request, struct import_options options,
			  struct err *e);
