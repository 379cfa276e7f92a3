#include "capture/waits/sockets.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "base/data/index.h"
#include "base/data/reader.h"
#include "capture/survey/sockets.h"
#include "capture/waits/socket_diag.h"

/* Just under the usual interval, so that a silence that began before it counts. */
enum { SILENT_MS = 900 };

struct socket_search {
	struct wait_search *search;
	struct socket_diag diag;
	struct index inodes, sleepers_by_fd;
	VEC(const struct sleeper *) sleepers;
};

static void socket_search_release(struct socket_search *s)
{
	socket_diag_release(&s->diag);
	index_release(&s->inodes);
	index_release(&s->sleepers_by_fd);
	VEC_RELEASE(&s->sleepers);
}

static bool is_ours(void *context, uint64_t inode)
{
	const struct socket_search *s = context;
	size_t place = 0;

	return index_find(&s->inodes, INDEX_KEY(inode), &place);
}

static const struct sleeper *sleeper_on(const struct socket_search *s, uint64_t fd)
{
	size_t place = 0;

	return index_find(&s->sleepers_by_fd, INDEX_KEY(fd), &place) ? s->sleepers.items[place]
								     : NULL;
}

static void index_sleepers(struct socket_search *s, const struct sleepers *all)
{
	VEC_EACH(sleeper, all) {
		const enum call_kind kind = sleeper->call.kind;
		const uint64_t fd = (uint64_t)sleeper->call.fd;
		const struct sleeper **entry =
			kind == CALL_READ || kind == CALL_WRITE || kind == CALL_CONNECT
				? INDEX_ENTRY(&s->sleepers_by_fd, &s->sleepers, INDEX_KEY(fd))
				: NULL;
		if (entry && (!*entry || kind != CALL_READ))
			*entry = sleeper;
	}
}

static void list_sockets(struct socket_search *s)
{
	static const uint8_t families[TABLE_COUNT] = {
		[TABLE_TCP] = AF_INET, [TABLE_TCP6] = AF_INET6, [TABLE_UNIX] = AF_UNIX
	};
	bool is_used[TABLE_COUNT + 1] = { false };
	size_t place = 0;
	struct err e;

	VEC_EACH(d, &s->search->evidence->process.fds) {
		const uint64_t inode = socket_inode_of(d);
		is_used[socket_table_of(d->protocol)] |=
			index_add(&s->inodes, INDEX_KEY(inode), &place);
	}
	for (enum socket_table table = 0; table < TABLE_COUNT; table++)
		if (families[table] != 0 && is_used[table] &&
		    !((s->diag.netlink > 0 || socket_diag_open(&s->diag, s->search->target, &e)) &&
		      socket_diag_list(&s->diag, families[table], is_ours, s, &e))) {
			wait_search_skip(s->search, "the peers of its sockets: %s", e.text);
			return;
		}
}

/* Of the processes that share a listener, the first is most often the parent of the rest. */
static struct party owner_of(struct socket_search *s, uint64_t inode)
{
	const struct opener_range openers =
		openers_of(&s->search->openers, phrase_format("socket:[%lu]", inode).text);

	return party_of_process(openers.len > 0 ? openers.items[0].pid : 0);
}

static void describe_listener(struct socket_search *s, const struct socket_facts *listener,
			      struct wait_edge *edge)
{
	if (!listener)
		return;
	edge->holder = owner_of(s, listener->inode);
	edge->backlog = number_of(listener->receive_queue);
	edge->backlog_max = number_of(listener->send_queue);
}

static void describe_peer(struct socket_search *s, const struct socket_facts *ours,
			  const struct socket_facts *peer, struct wait_edge *edge)
{
	const bool is_listener = peer->state == SOCKET_LISTEN;

	if (is_listener || (peer->inode == 0 && ours->family != AF_UNIX))
		describe_listener(
			s,
			is_listener ? peer : socket_diag_listener(&s->diag, ours->id.idiag_dport),
			edge);
	else
		edge->holder = owner_of(s, peer->inode);
	if (!is_listener)
		edge->unread_bytes = number_of(peer->receive_queue +
					       (ours->family == AF_UNIX ? 0 : ours->send_queue));
}

static void describe_unix_connect(struct socket_search *s, const struct sleeper *sleeper,
				  struct wait_edge *edge)
{
	const uint64_t *a = sleeper->call.arguments;
	const size_t path_at = offsetof(struct sockaddr_un, sun_path);
	int memory = sleeper->memory;
	SCOPED(buf) name = { 0 };

	if (memory > 0 && a[2] > path_at && a[2] <= sizeof(struct sockaddr_un) &&
	    reader_add(reader_of_fd(&memory), a[1] + path_at, a[2] - path_at, &name, ERR_IGNORED))
		describe_listener(s, socket_diag_unix_listener(&s->diag, buf_span(&name)), edge);
}

/* The kernel's clock is coarse, so a quick answer has the same time as its request. */
static bool is_unanswered(const struct socket_search *s, const struct socket_facts *ours)
{
	return ours->has_sent && ours->sent_ago_ms >= SILENT_MS &&
	       (!ours->has_received || ours->sent_ago_ms < ours->received_ago_ms) &&
	       !socket_diag_listener(&s->diag, ours->id.idiag_sport);
}

/* Without a thread in a call, the socket's own state must show that an event loop waits on it. */
static enum wait_kind kind_of_wait(const struct socket_search *s, const struct socket_facts *ours,
				   const struct sleeper *sleeper)
{
	const enum call_kind call = sleeper ? sleeper->call.kind : CALL_OTHER;
	const bool is_tcp = ours->family != AF_UNIX;

	if (ours->state == SOCKET_SYN_SENT || call == CALL_CONNECT)
		return sleeper || ours->is_resending ? WAIT_CONNECT : WAIT_NONE;
	if (ours->state != SOCKET_ESTABLISHED)
		return WAIT_NONE;
	if (call == CALL_WRITE || (is_tcp && ours->send_queue > 0 &&
				   MAX(ours->sent_ago_ms, ours->acked_ago_ms) >= SILENT_MS))
		return WAIT_SOCKET_FULL;
	return call == CALL_READ || is_unanswered(s, ours) ? WAIT_SOCKET_EMPTY : WAIT_NONE;
}

static void find_wait(struct socket_search *s, const struct descriptor *d,
		      const struct socket_facts *ours)
{
	const struct sleeper *sleeper = sleeper_on(s, d->fd);
	const enum wait_kind kind = kind_of_wait(s, ours, sleeper);
	const uint64_t silent_ms = kind == WAIT_SOCKET_FULL
					   ? MAX(ours->sent_ago_ms, ours->acked_ago_ms)
					   : MIN(ours->sent_ago_ms, ours->received_ago_ms);
	struct wait_edge edge =
		sleeper ? edge_of_sleeper(sleeper, kind)
			: (struct wait_edge){ kind, party_of_process(s->search->target->pid) };
	struct socket_facts peer;

	if (kind == WAIT_NONE)
		return;
	edge.object = d->remote;
	if (ours->family != AF_UNIX && kind != WAIT_CONNECT) {
		edge.silent_ns = number_of(silent_ms * MILLISECOND);
		edge.unanswered = is_unanswered(s, ours);
		edge.unread_bytes = number_if(ours->send_queue > 0, ours->send_queue);
	}
	if (ours->family == AF_UNIX && kind == WAIT_CONNECT)
		describe_unix_connect(s, sleeper, &edge);
	else if (socket_diag_peer(&s->diag, ours, &peer))
		describe_peer(s, ours, &peer, &edge);
	wait_search_add(s->search, edge);
}

void find_socket_waits(struct wait_search *search, const struct sleepers *sleepers)
{
	SCOPED(socket_search) s = { search };

	index_sleepers(&s, sleepers);
	list_sockets(&s);
	VEC_EACH(d, &search->evidence->process.fds) {
		const struct socket_facts *ours =
			d->kind == DESCRIPTOR_SOCKET ? socket_diag_find(&s.diag, socket_inode_of(d))
						     : NULL;
		if (ours && ours->state == SOCKET_LISTEN) {
			d->backlog = number_of(ours->receive_queue);
			d->backlog_max = number_of(ours->send_queue);
		} else if (ours && !search->has_too_many) {
			find_wait(&s, d, ours);
		}
	}
}
