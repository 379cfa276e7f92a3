/* Saying which rule and readers a running process would get, and why. */
#pragma once

#include "bundle/evidence/schema.h"
#include "collector/config/home.h"

struct explanation {
	struct process_info process; /* only what rules look at */
	struct texts why;	     /* a line for each rule, up to the one that matches */
	const char *rule, *rule_withheld;
	struct texts full, triage; /* `triage` has those who read nothing more */
	json_t *unknown;
};

extern const struct shape explanation_shape;

/* The result belongs to `ev`, which is empty beforehand. */
MUST_USE bool explain_readers(const struct home *h, pid_t pid, struct evidence *ev,
			      struct explanation *out, struct err *e);
