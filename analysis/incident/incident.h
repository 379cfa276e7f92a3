/* One answer for all the processes of an incident. */
#pragma once

#include "analysis/incident/differences.h"
#include "analysis/waits/answer.h"

/* It points into itself, so it must not be moved. The caller sets the first two members. */
struct incident {
	const char *id;
	struct members members;
	struct evidence whole; /* what holds for all of them; its arena has the rest */
	struct wait_graph graph;
	struct told_waits waits;
	struct process_groups groups;
	struct differences differences;
};

void incident_release(struct incident *i);
/* Sets the rest. The members are analysed, and there is at least one. */
MUST_USE bool incident_explain(struct incident *i, struct err *e);
/* NULL if memory runs out. */
json_t *incident_json(const struct incident *i);
