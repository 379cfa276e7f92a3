#include "capture/waits/socket_diag.h"

#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <sched.h>
#include <zlib.h>

#include "base/sys/clock.h"
#include "bundle/evidence/process.h"

enum { KEPT_MAX = 1 << 16, ALIGNMENT = 4 };
#define ANSWER_TIME (2 * SECOND)

struct request {
	struct nlmsghdr header;
	union {
		struct inet_diag_req_v2 inet;
		struct unix_diag_req unix_socket;
	};
};

void socket_diag_release(struct socket_diag *d)
{
	fd_release(&d->netlink);
	VEC_RELEASE(&d->kept);
}

/* A socket stays in the namespace in which it was made, so we are there only for that moment. */
bool socket_diag_open(struct socket_diag *d, const struct process *p, struct err *e)
{
	SCOPED_FD int ours = 0;
	SCOPED_FD int theirs = 0;
	struct file_id our_id, their_id;

	if (!io_open(AT_FDCWD, "/proc/thread-self/ns/net", O_RDONLY, &ours, e) ||
	    !io_open(p->dir, "ns/net", O_RDONLY, &theirs, e) ||
	    !io_identify(ours, "", &our_id, e) || !io_identify(theirs, "", &their_id, e))
		return false;
	const bool is_other = !file_id_equal(our_id, their_id);
	/* The first call shows that we could come back. */
	if (is_other && (setns(ours, CLONE_NEWNET) != 0 || setns(theirs, CLONE_NEWNET) != 0))
		return err_errno(e, "cannot enter its network namespace");
	const int fd =
		socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);
	const bool is_open = fd >= 0 || err_errno(e, "the kernel has no sock_diag");
	d->netlink = MAX(fd, 0);
	return (!is_other || setns(ours, CLONE_NEWNET) == 0 ||
		err_errno(e, "cannot leave its network namespace")) &&
	       is_open;
}

/* Copies a struct of the kernel's, which may be shorter or longer than ours. */
static void copy_struct(void *into, size_t size, struct span bytes)
{
	memset(into, 0, size);
	if (bytes.len > 0)
		memcpy(into, bytes.data, MIN(size, bytes.len));
}

static struct span attribute_in(struct span attributes, uint16_t wanted)
{
	for (struct cursor c = cursor_at(attributes, 0); c.rest.len > 0 && !c.overrun;) {
		const uint64_t len = cursor_le(&c, 2), type = cursor_le(&c, 2);
		const struct span body =
			cursor_take(&c, subtract_capped(len, sizeof(struct nlattr)));
		if (type == wanted)
			return body;
		cursor_take(&c, -len % ALIGNMENT);
	}
	return (struct span){ 0 };
}

static struct socket_facts parse_tcp(struct span body)
{
	struct inet_diag_msg m;
	struct tcp_info info;

	copy_struct(&m, sizeof m, body);
	copy_struct(&info, sizeof info, attribute_in(span_from(body, sizeof m), INET_DIAG_INFO));
	return (struct socket_facts){
		m.idiag_inode,
		m.idiag_family,
		m.idiag_state,
		m.idiag_rqueue,
		m.idiag_wqueue,
		m.id,
		info.tcpi_last_data_sent,
		info.tcpi_last_data_recv,
		info.tcpi_last_ack_recv,
		.has_sent = info.tcpi_data_segs_out > 0,
		.has_received = info.tcpi_data_segs_in > 0,
		.is_resending = info.tcpi_retransmits > 0 || info.tcpi_total_retrans > 0,
	};
}

static uint32_t crc_of_name(struct span name)
{
	name = span_le(name, 0, 1) != 0 ? span_string(name) : name;
	return (uint32_t)crc32_z(0, name.data, name.len);
}

static struct socket_facts parse_unix(struct span body)
{
	struct unix_diag_msg m;
	const struct span attributes = span_from(body, sizeof m);
	const struct span queues = attribute_in(attributes, UNIX_DIAG_RQLEN);

	copy_struct(&m, sizeof m, body);
	return (struct socket_facts){
		m.udiag_ino,
		AF_UNIX,
		m.udiag_state,
		(uint32_t)span_le(queues, 0, 4),
		(uint32_t)span_le(queues, 4, 4),
		.peer_inode = span_le(attribute_in(attributes, UNIX_DIAG_PEER), 0, 4),
		.name_crc = crc_of_name(attribute_in(attributes, UNIX_DIAG_NAME)),
	};
}

static struct request request_for(uint8_t family, uint16_t flags)
{
	struct request r = { { sizeof r, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | flags } };
	const uint32_t states = ~(1U << SOCKET_TIME_WAIT);

	if (family == AF_UNIX)
		r.unix_socket = (struct unix_diag_req){
			family, .udiag_states = states,
			.udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN,
			.udiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE }
		};
	else
		r.inet = (struct inet_diag_req_v2){
			family, IPPROTO_TCP, 1 << (INET_DIAG_INFO - 1), .idiag_states = states,
			.id.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE }
		};
	return r;
}

/* Gives `take` each socket of the answer. */
static bool ask(int netlink, const struct request *r,
		void (*take)(void *context, const struct socket_facts *facts), void *context,
		struct err *e)
{
	const uint64_t deadline = deadline_in(ANSWER_TIME);
	uint8_t bytes[32 * KIB];
	struct nlmsghdr header;

	if (!io_write(netlink, SPAN(r, sizeof *r), e))
		return false;
	while (!deadline_passed(deadline)) {
		const ssize_t len = recv(netlink, bytes, sizeof bytes, 0);
		if (len <= 0)
			return err_errno(e, "sock_diag does not answer");
		for (struct cursor c = cursor_at(SPAN(bytes, (size_t)len), 0);
		     c.rest.len > 0 && !c.overrun;) {
			copy_struct(&header, sizeof header, cursor_take(&c, sizeof header));
			const struct span body =
				cursor_take(&c, subtract_capped(header.nlmsg_len, sizeof header));
			cursor_take(&c, MIN(-header.nlmsg_len % ALIGNMENT, c.rest.len));
			if (header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return span_le(body, 0, 4) == 0 ||
				       err_set(e, ENOENT,
					       "this kernel's sock_diag does not know them");
			const struct socket_facts facts =
				span_le(body, 0, 1) == AF_UNIX ? parse_unix(body) : parse_tcp(body);
			take(context, &facts);
			if (!(header.nlmsg_flags & NLM_F_MULTI))
				return true;
		}
	}
	return err_set(e, ERR_NO_ANSWER, "there are too many sockets to list");
}

struct listing {
	struct socket_diag *diag;
	bool (*is_wanted)(void *context, uint64_t inode);
	void *context;
};

static void keep_if_wanted(void *context, const struct socket_facts *facts)
{
	const struct listing *l = context;

	if (l->diag->kept.len < KEPT_MAX &&
	    (facts->state == SOCKET_LISTEN || l->is_wanted(l->context, facts->inode)))
		ignore_result(VEC_PUSH(&l->diag->kept, ERR_IGNORED, *facts));
}

static int by_inode(const void *a, const void *b)
{
	return compare_u64(((const struct socket_facts *)a)->inode,
			   ((const struct socket_facts *)b)->inode);
}

bool socket_diag_list(struct socket_diag *d, uint8_t family,
		      bool (*is_wanted)(void *context, uint64_t inode), void *context,
		      struct err *e)
{
	const struct request r = request_for(family, NLM_F_DUMP);
	const bool is_listed =
		ask(d->netlink, &r, keep_if_wanted, &(struct listing){ d, is_wanted, context }, e);

	VEC_SORT(&d->kept, by_inode);
	/* The rest of this answer would be taken for the next. */
	if (!is_listed && e->code == ERR_NO_ANSWER)
		fd_release(&d->netlink);
	return is_listed;
}

const struct socket_facts *socket_diag_find(const struct socket_diag *d, uint64_t inode)
{
	const struct socket_facts *facts = VEC_FLOOR(&d->kept, inode, inode);

	return facts && facts->inode == inode ? facts : NULL;
}

const struct socket_facts *socket_diag_listener(const struct socket_diag *d, uint16_t port)
{
	VEC_EACH(facts, &d->kept)
		if (facts->state == SOCKET_LISTEN && facts->family != AF_UNIX &&
		    facts->id.idiag_sport == port)
			return facts;
	return NULL;
}

const struct socket_facts *socket_diag_unix_listener(const struct socket_diag *d, struct span name)
{
	const uint32_t crc = crc_of_name(name);

	VEC_EACH(facts, &d->kept)
		if (facts->state == SOCKET_LISTEN && facts->family == AF_UNIX &&
		    facts->name_crc == crc)
			return facts;
	return NULL;
}

static void copy_facts(void *context, const struct socket_facts *facts)
{
	*(struct socket_facts *)context = *facts;
}

/* Asked for a connection that it lacks, the kernel gives the listener that would get it. */
bool socket_diag_peer(struct socket_diag *d, const struct socket_facts *ours,
		      struct socket_facts *out)
{
	struct request r = request_for(ours->family, 0);

	if (ours->family == AF_UNIX) {
		r.unix_socket.udiag_ino = (uint32_t)ours->peer_inode;
	} else {
		r.inet.id.idiag_sport = ours->id.idiag_dport;
		r.inet.id.idiag_dport = ours->id.idiag_sport;
		memcpy(r.inet.id.idiag_src, ours->id.idiag_dst, sizeof r.inet.id.idiag_src);
		memcpy(r.inet.id.idiag_dst, ours->id.idiag_src, sizeof r.inet.id.idiag_dst);
	}
	*out = (struct socket_facts){ 0 };
	if (d->netlink <= 0 || !ask(d->netlink, &r, copy_facts, out, ERR_IGNORED) ||
	    out->state == 0)
		return false;
	/* A listener on every address would also get what is meant for another host. */
	return out->state != SOCKET_LISTEN ||
	       memcmp(ours->id.idiag_src, ours->id.idiag_dst, sizeof ours->id.idiag_src) == 0 ||
	       !span_is_zero(SPAN_OF_ARRAY(out->id.idiag_src));
}
