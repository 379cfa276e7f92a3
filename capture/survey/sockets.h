/* The socket tables of /proc/PID/net. They list other processes too, so they are never kept. */
#pragma once

#include "bundle/evidence/process.h"

enum socket_table {
	TABLE_TCP,
	TABLE_TCP6,
	TABLE_UDP,
	TABLE_UDP6,
	TABLE_RAW,
	TABLE_RAW6,
	TABLE_UNIX,
	TABLE_COUNT
};

/* The table for a protocol as the kernel names it, such as "TCPv6"; TABLE_COUNT if none. */
enum socket_table socket_table_of(const char *protocol);
/* The table's file name. */
const char *socket_table_name(enum socket_table table);

/* 0 if the descriptor is no socket. */
uint64_t socket_inode_of(const struct descriptor *d);

struct open_socket {
	uint64_t inode;
	struct descriptor *descriptor;
};

struct open_sockets {
	struct open_socket *items;
	size_t len, capacity;
};

/* Sets the addresses, state and queues of those of `wanted` that the table's `text` lists. */
void sockets_describe(struct open_sockets *wanted, enum socket_table table, struct span text,
		      struct arena *arena);
