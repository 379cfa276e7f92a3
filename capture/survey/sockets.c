#include "capture/survey/sockets.h"

#include <arpa/inet.h>

const char *socket_table_name(const char *protocol)
{
	static const struct {
		const char *protocol, *table;
	} tables[] = { { "TCP", "tcp" },    { "TCPv6", "tcp6" },      { "UDP", "udp" },
		       { "UDPv6", "udp6" }, { "RAW", "raw" },	      { "RAWv6", "raw6" },
		       { "UNIX", "unix" },  { "UNIX-STREAM", "unix" } };
	ARRAY_EACH(known, tables)
		if (strcmp(protocol, known->protocol) == 0)
			return known->table;
	return NULL;
}

/* "0100007F:1F90": the address as 32-bit words in the host's byte order, then the port. */
static json_t *endpoint(struct span text)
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
	return hex.len == 8 ? json_sprintf("%s:%u", address, (unsigned)value)
			    : json_sprintf("[%s]:%u", address, (unsigned)value);
}

static void put_hex(json_t *object, const char *key, struct span text)
{
	uint64_t value = 0;
	if (span_to_u64(text, 16, &value))
		json_put_count(object, key, value);
}

enum { INET_LOCAL = 1, INET_REMOTE, INET_STATE, INET_QUEUES, INET_INODE = 9 };
enum { UNIX_FLAGS = 3, UNIX_STATE = 5, UNIX_INODE };

static void describe_inet(json_t *fd, const struct span *columns, bool is_tcp)
{
	static const char *const states[] = { NULL,	      "established", "syn-sent",
					      "syn-received", "fin-wait-1",  "fin-wait-2",
					      "time-wait",    "closed",	     "close-wait",
					      "last-ack",     "listen",	     "closing" };
	struct span queues = columns[INET_QUEUES];
	uint64_t state = 0;
	json_put(fd, "local", endpoint(columns[INET_LOCAL]));
	json_put(fd, "remote", endpoint(columns[INET_REMOTE]));
	if (is_tcp && span_to_u64(columns[INET_STATE], 16, &state) && state < ARRAY_LEN(states))
		json_put_text(fd, "state", states[state]);
	put_hex(fd, "send_queue_bytes", span_cut(&queues, ':'));
	put_hex(fd, json_text_is(fd, "state", "listen") ? "backlog" : "receive_queue_bytes",
		queues);
}

static void describe_unix(json_t *fd, const struct span *columns, struct span path)
{
	span_skip(&path, " ");
	json_put_span(fd, "local", path);
	if (span_is(columns[UNIX_FLAGS], "00010000"))
		json_put_text(fd, "state", "listen");
	else if (span_is(columns[UNIX_STATE], "03"))
		json_put_text(fd, "state", "established");
}

void sockets_describe(json_t *wanted, const char *table, struct span text)
{
	const bool is_unix = strcmp(table, "unix") == 0;
	const size_t inode_at = is_unix ? UNIX_INODE : INET_INODE;
	while (text.len > 0) {
		struct span line = span_cut(&text, '\n');
		struct span columns[INET_INODE + 1] = { 0 };
		char inode[24];
		for (size_t i = 0; i <= inode_at; i++)
			columns[i] = span_word(&line);
		span_copy(columns[inode_at], inode, sizeof inode);
		JSON_EACH(fd, json_object_get(wanted, inode)) {
			if (is_unix)
				describe_unix(fd, columns, line);
			else
				describe_inet(fd, columns, span_starts(span_of(table), "tcp"));
		}
	}
}
