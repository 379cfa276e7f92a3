/*
 * Asking whether the store's file system answers. A child tries to write there, because a call that
 * hangs on a frozen or unreachable file system cannot be interrupted.
 */
#pragma once

#include "base/sys/child.h"
#include "collector/config/config.h"

struct health_check {
	struct child child;
	uint64_t started_at;
	bool is_known_hung; /* another process is waiting for the store already */
};

void health_check_release(struct health_check *h);

/* If no child can be started, the store is taken to answer. */
void health_check_start(struct health_check *h, const struct home *home, const struct config *c);
/*
 * Waits until the file system has answered, even with an error, or until `patience_ns` after the
 * start. True for a check that was never started.
 */
bool health_check_await(struct health_check *h, uint64_t patience_ns);

/*
 * Waits for a hung store for as long as it hangs, and then empties the spool into it. Only one
 * process waits: any other returns at once. True if this one has moved all that was waiting.
 */
bool health_await_recovery(const struct home *home, const struct config *c);
