/* The socket tables of /proc/PID/net. They list other processes too, so they are never kept. */
#pragma once

#include "base/data/json.h"

/* The table for a protocol as the kernel names it ("TCPv6"), or NULL. */
const char *socket_table_name(const char *protocol);

/* `wanted` has, under each inode number, the fd objects that are to get that socket's addresses. */
void sockets_describe(json_t *wanted, const char *table, struct span text);
