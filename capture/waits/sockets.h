/* Waits for the peer of a socket, by a thread or by an event loop. */
#pragma once

#include "capture/waits/search.h"

struct sleepers {
	struct sleeper *items;
	size_t len, capacity;
};

/* `sleepers` are the target's. Also sets what sock_diag adds to its descriptors. */
void find_socket_waits(struct wait_search *s, const struct sleepers *sleepers);
