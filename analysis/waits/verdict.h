/* Whether a wait is a sign of trouble, or how an idle service looks. */
#pragma once

#include "analysis/waits/graph.h"

/* The graver come first. */
enum wait_verdict {
	VERDICT_DEADLOCK,
	VERDICT_HOLDER_ENDED,
	VERDICT_HOLDER_STOPPED,
	VERDICT_LOCK_IS_KEPT,  /* by a holder that is known */
	VERDICT_LOCK_IS_STUCK, /* it records no holder */
	VERDICT_PIPE_IS_FULL,
	VERDICT_PEER_IS_SILENT,
	VERDICT_WORTH_SHOWING, /* it may be the cause, and a healthy service may look so too */
	VERDICT_IDLE,
};

enum wait_verdict wait_verdict_of(const struct wait_graph *g, const struct wait_group *group,
				  const struct wait_chain *chain);
