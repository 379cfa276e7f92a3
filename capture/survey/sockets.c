#include "capture/survey/sockets.h"

#include <arpa/inet.h>

static const struct {
	const char *protocol, *name;
} tables[TABLE_COUNT] = { { "TCP", "tcp" },    { "TCPv6", "tcp6" }, { "UDP", "udp" },
			  { "UDPv6", "udp6" }, { "RAW", "raw" },    { "RAWv6", "raw6" },
			  { "UNIX", "unix" } };

enum socket_table socket_table_of(const char *protocol)
{
	enum socket_table table = 0;

	if (text_equal(protocol, "UNIX-STREAM"))
		return TABLE_UNIX;
	while (table < TABLE_COUNT && !text_equal(protocol, tables[table].protocol))
		table++;
	return table;
}

const char *socket_table_name(enum socket_table table)
{
	return tables[table].name;
}

uint64_t socket_inode_of(const struct descriptor *d)
{
	struct span target = span_of(d->target);
	uint64_t inode = 0;

	return span_skip(&target, "socket:[") && span_to_u64(span_cut(&target, ']'), 10, &inode)
		       ? inode
		       : 0;
}

/* "0100007F:1F90": the address as 32-bit words in the host's byte order, then the port. */
static const char *endpoint(struct span text, struct arena *arena)
{
	const struct span hex = span_cut(&text, ':');
	uint32_t words[4] = { 0 };
	uint64_t value = 0;
	char address[INET6_ADDRSTRLEN];
	if (hex.len != 8 && hex.len != 32)
		return NULL;
	for (size_t i = 0; i < hex.len / 8; i++) {
		if (!span_to_u64(span_slice(hex, 8 * i, 8), 16, &value))
			return NULL;
		words[i] = (uint32_t)value;
	}
	if (!span_to_u64(text, 16, &value) || (value == 0 && span_is_zero(SPAN_OF_ARRAY(words))) ||
	    !inet_ntop(hex.len == 8 ? AF_INET : AF_INET6, words, address, sizeof address))
		return NULL;
	return hex.len == 8 ? arena_printf(arena, "%s:%u", address, (unsigned)value)
			    : arena_printf(arena, "[%s]:%u", address, (unsigned)value);
}

static struct number hex_number(struct span text)
{
	uint64_t value = 0;

	return span_to_u64(text, 16, &value) ? number_of(value) : (struct number){ 0 };
}

enum { INET_LOCAL = 1, INET_REMOTE, INET_STATE, INET_QUEUES, INET_INODE = 9 };
enum { UNIX_FLAGS = 3, UNIX_STATE = 5, UNIX_INODE };

static void describe_inet(struct descriptor *d, const struct span *columns, bool is_tcp,
			  struct arena *arena)
{
	const uint64_t state = hex_number(columns[INET_STATE]).value;
	struct span queues = columns[INET_QUEUES];

	d->local = endpoint(columns[INET_LOCAL], arena);
	d->remote = endpoint(columns[INET_REMOTE], arena);
	d->state = is_tcp && state <= SOCKET_CLOSING ? (enum socket_state)state : SOCKET_UNKNOWN;
	d->send_queue_bytes = hex_number(span_cut(&queues, ':'));
	*(d->state == SOCKET_LISTEN ? &d->backlog : &d->receive_queue_bytes) = hex_number(queues);
}

static void describe_unix(struct descriptor *d, const struct span *columns, struct span path,
			  struct arena *arena)
{
	span_skip(&path, " ");
	d->local = arena_text(arena, path);
	if (span_is(columns[UNIX_FLAGS], "00010000"))
		d->state = SOCKET_LISTEN;
	else if (span_is(columns[UNIX_STATE], "03"))
		d->state = SOCKET_ESTABLISHED;
}

static int by_inode(const void *a, const void *b)
{
	return compare_u64(((const struct open_socket *)a)->inode,
			   ((const struct open_socket *)b)->inode);
}

void sockets_describe(struct open_sockets *wanted, enum socket_table table, struct span text,
		      struct arena *arena)
{
	const size_t inode_at = table == TABLE_UNIX ? UNIX_INODE : INET_INODE;

	VEC_SORT(wanted, by_inode);
	while (text.len > 0) {
		struct span line = span_cut(&text, '\n');
		struct span columns[INET_INODE + 1] = { 0 };
		uint64_t inode = 0;
		for (size_t i = 0; i <= inode_at; i++)
			columns[i] = span_word(&line);
		const struct open_socket *last = span_to_u64(columns[inode_at], 10, &inode)
							 ? VEC_FLOOR(wanted, inode, inode)
							 : NULL;
		/* Several descriptors can refer to one socket. */
		for (size_t n = last ? (size_t)(last - wanted->items) + 1 : 0;
		     n > 0 && wanted->items[n - 1].inode == inode; n--) {
			struct descriptor *d = wanted->items[n - 1].descriptor;
			if (table == TABLE_UNIX)
				describe_unix(d, columns, line, arena);
			else
				describe_inet(d, columns, table <= TABLE_TCP6, arena);
		}
	}
}
