/* The one screen for all the processes of an incident. */
#pragma once

#include "analysis/incident/incident.h"
#include "analysis/summary/rows.h"

/* The first row is always the heading. */
MUST_USE bool summary_of_incident(const struct incident *i, struct summary *out, struct err *e);
