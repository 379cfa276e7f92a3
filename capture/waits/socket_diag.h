/* What the kernel's sock_diag says of a process's sockets, and of their peers on this host. */
#pragma once

#include <linux/inet_diag.h>

#include "capture/process.h"

struct socket_facts {
	uint64_t inode;	       /* 0 for a connection that nobody has accepted */
	uint8_t family, state; /* the state is numbered as TCP's */
	/* For a listener: how many connections wait, and how many may. */
	uint32_t receive_queue, send_queue;
	/* Of TCP: */
	struct inet_diag_sockid id;
	uint32_t sent_ago_ms, received_ago_ms, acked_ago_ms;
	bool has_sent, has_received, is_resending;
	/* Of a UNIX socket: */
	uint64_t peer_inode;
	uint32_t name_crc;
};

struct socket_diag {
	int netlink;
	VEC(struct socket_facts) kept; /* in the order of their inodes */
};

void socket_diag_release(struct socket_diag *d);
/* Asks within the process's network namespace. */
MUST_USE bool socket_diag_open(struct socket_diag *d, const struct process *p, struct err *e);
/* Keeps the listeners of one family, and the sockets that `is_wanted` accepts. */
MUST_USE bool socket_diag_list(struct socket_diag *d, uint8_t family,
			       bool (*is_wanted)(void *context, uint64_t inode), void *context,
			       struct err *e);

/* These give NULL if none was kept. */
const struct socket_facts *socket_diag_find(const struct socket_diag *d, uint64_t inode);
/* The listener for that TCP port, which is in the network's byte order. */
const struct socket_facts *socket_diag_listener(const struct socket_diag *d, uint16_t port);
const struct socket_facts *socket_diag_unix_listener(const struct socket_diag *d, struct span name);

/* The other end of a connection. False if it is not in this namespace. */
MUST_USE bool socket_diag_peer(struct socket_diag *d, const struct socket_facts *ours,
			       struct socket_facts *out);
