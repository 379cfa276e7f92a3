#include "capture/trace/remainder.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/syscall.h>

#include "capture/trace/descriptor.h"
#include "capture/trace/filter.h"
#include "capture/trace/peek.h"

/* The most that the kernel transfers in one call. */
#define TRANSFER_MAX UINT64_C(0x7ffff000)
/* No call has this result, so a step that expects it is the last. */
#define NEVER INT64_MIN

/* The flags that mean the same for a call's rest as for all of it. */
enum {
	SEND_FLAGS = MSG_NOSIGNAL | MSG_MORE | MSG_EOR,
	RECEIVE_FLAGS = MSG_NOSIGNAL | MSG_WAITALL | MSG_CMSG_CLOEXEC,
	SPLICE_FLAGS = SPLICE_F_MOVE | SPLICE_F_NONBLOCK | SPLICE_F_MORE,
};

struct planner {
	pid_t tid;
	const struct transfer *transfer;
	struct system_call call;
	uint64_t done, flags;
	struct descriptor descriptor;
	struct remainder_place place;
	struct remainder *remainder;
	size_t step_count;
};

struct transfer {
	uint64_t number;
	enum direction direction;
	/* Adds the steps, if any. False if the rest cannot be described. */
	bool (*plan)(struct planner *p);
	/* Indexes of arguments. 0 stands for no flags. */
	size_t fd_at, count_at, flags_at;
	uint64_t harmless_flags;
};

#define ADDRESS_OF(p, member) ((p)->place.address + offsetof(struct remainder, member))

static struct step *add_step(struct planner *p, struct system_call call, uint64_t tally,
			     int64_t expected)
{
	struct step *step = &p->remainder->steps[p->step_count++];

	*step = (struct step){ call,
			       tally,
			       expected,
			       { .address = ADDRESS_OF(p, unused_tally) },
			       ADDRESS_OF(p, original) };
	return step;
}

static void add_transfer(struct planner *p, struct system_call call, int64_t expected)
{
	add_step(p, call, ADDRESS_OF(p, original.result), expected);
}

static bool read_memory(struct planner *p, uint64_t address, void *into, size_t len)
{
	return reader_read(peek_reader(&p->tid), address, into, len, ERR_IGNORED);
}

/* How many of the `size` bytes the call would have waited to transfer. */
static uint64_t bytes_awaited(const struct planner *p, uint64_t size)
{
	const struct descriptor *d = &p->descriptor;

	size = MIN(size, TRANSFER_MAX);
	if (d->kind == DESCRIPTOR_ENDLESS)
		return size;
	if (p->transfer->direction == SENDING)
		return d->kind == DESCRIPTOR_FILE ? 0 : size;
	if (!d->can_await_rest)
		return 0;
	return p->flags & MSG_WAITALL ? size : MIN(size, d->read_min);
}

/* The buffer's address is the argument before its size. */
static bool plan_buffer(struct planner *p)
{
	struct system_call rest = p->call;
	uint64_t *size = &rest.arguments[p->transfer->count_at];

	/* The kernel has replaced the room for the peer's name with that name's full length. */
	if (rest.number == SYS_recvfrom)
		rest.arguments[4] = rest.arguments[5] = 0;
	size[-1] += p->done;
	*size = subtract_capped(bytes_awaited(p, *size), p->done);
	if (*size > 0)
		add_transfer(p, rest, NEVER);
	return true;
}

/* An array of struct iovec in the thread's memory. */
struct vector {
	uint64_t address, count;
};

/* The call that transfers a vector. `index` tells apart the two that one remainder can have. */
static struct system_call call_for_vector(struct planner *p, struct vector v, size_t index)
{
	struct system_call call = p->call;

	if (call.number != SYS_sendmsg && call.number != SYS_sendmmsg &&
	    call.number != SYS_recvmsg) {
		call.arguments[1] = v.address;
		call.arguments[2] = v.count;
		return call;
	}
	/* The name and the control data went with the first bytes. */
	p->remainder->messages[index] =
		(struct msghdr){ .msg_iov = pointer_of(v.address), .msg_iovlen = v.count };
	return (struct system_call){ p->transfer->direction == SENDING ? SYS_sendmsg : SYS_recvmsg,
				     { call.arguments[0],
				       ADDRESS_OF(p, messages) + index * sizeof(struct msghdr),
				       p->flags } };
}

/* One step finishes the piece in which the call ended, and one takes the later pieces in place. */
static bool add_vector(struct planner *p, struct vector v, uint64_t done, uint64_t tally)
{
	struct iovec pieces[IOV_MAX];
	uint64_t size = 0, end = 0;
	size_t next = 0;

	if (v.count > IOV_MAX || !read_memory(p, v.address, pieces, v.count * sizeof *pieces))
		return false;
	for (size_t i = 0; i < v.count; i++)
		size = add_capped(size, pieces[i].iov_len);
	const uint64_t awaited = bytes_awaited(p, size);
	if (done >= awaited)
		return true;
	while (end <= done)
		end += pieces[next++].iov_len;
	const struct iovec *cut = &pieces[next - 1];
	const uint64_t len = MIN(end, awaited) - done;
	p->remainder->piece =
		(struct iovec){ pointer_of((uintptr_t)cut->iov_base + cut->iov_len - (end - done)),
				len };
	add_step(p, call_for_vector(p, (struct vector){ ADDRESS_OF(p, piece), 1 }, 0), tally,
		 (int64_t)len);
	const struct vector later = { v.address + next * sizeof *pieces, v.count - next };
	if (end < size && awaited == size)
		add_step(p, call_for_vector(p, later, 1), tally, (int64_t)(size - end));
	return true;
}

static bool plan_vector(struct planner *p)
{
	return add_vector(p, (struct vector){ p->call.arguments[1], p->call.arguments[2] }, p->done,
			  ADDRESS_OF(p, original.result));
}

static struct vector vector_of(const struct msghdr *m)
{
	return (struct vector){ (uintptr_t)m->msg_iov, m->msg_iovlen };
}

static bool plan_message(struct planner *p)
{
	struct msghdr m;

	/* The kernel has overwritten the size of a control buffer, so more of it would be lost. */
	return read_memory(p, p->call.arguments[1], &m, sizeof m) &&
	       (p->transfer->direction == SENDING || !m.msg_control) &&
	       add_vector(p, vector_of(&m), p->done, ADDRESS_OF(p, original.result));
}

/* sendmmsg or recvmmsg for the messages that are left. */
static struct system_call later_messages(const struct planner *p, uint64_t count)
{
	struct system_call rest = p->call;

	rest.arguments[1] += p->done * sizeof(struct mmsghdr);
	rest.arguments[2] = subtract_capped(count, p->done);
	return rest;
}

/* On a stream, the last message that counts as sent may have gone in part. */
static bool plan_sent_messages(struct planner *p)
{
	const struct system_call rest =
		later_messages(p, MIN((uint32_t)p->call.arguments[2], IOV_MAX));
	const uint64_t last_at = rest.arguments[1] - sizeof(struct mmsghdr);
	struct mmsghdr last;

	if (!read_memory(p, last_at, &last, sizeof last) ||
	    !add_vector(p, vector_of(&last.msg_hdr), last.msg_len,
			last_at + offsetof(struct mmsghdr, msg_len)))
		return false;
	if (rest.arguments[2] > 0)
		add_transfer(p, rest, NEVER);
	return true;
}

static bool plan_received_messages(struct planner *p)
{
	const struct system_call rest = later_messages(p, (uint32_t)p->call.arguments[2]);
	struct timespec left = { .tv_nsec = 1 };

	if (rest.arguments[4] && !read_memory(p, rest.arguments[4], &left, sizeof left))
		return false;
	if (rest.arguments[2] == 0 || (left.tv_sec == 0 && left.tv_nsec == 0))
		return true;
	/* The kernel keeps the interruption as the socket's error, which the next call collects. */
	add_transfer(p, rest,
		     timerisset(&p->descriptor.timeout) ? -EINTR : RESTART_UNLESS_HANDLER_FORBIDS);
	add_transfer(p, rest, NEVER);
	return true;
}

/* The kernel has moved the offsets on. Into a pipe, these calls return whatever fits at once. */
static bool plan_copy(struct planner *p)
{
	struct system_call rest = p->call;
	uint64_t *size = &rest.arguments[p->transfer->count_at];

	*size = subtract_capped(MIN(*size, TRANSFER_MAX), p->done);
	/* Once it has moved some bytes, splice does not wait for an empty pipe. */
	if (rest.number == SYS_splice)
		rest.arguments[p->transfer->flags_at] |= SPLICE_F_NONBLOCK;
	if (*size > 0 && p->descriptor.kind != DESCRIPTOR_PIPE)
		add_transfer(p, rest, NEVER);
	return true;
}

/* tee and vmsplice are absent, since they never wait once they have moved some bytes. */
static const struct transfer transfers[] = {
	{ SYS_write, SENDING, plan_buffer, .count_at = 2 },
	{ SYS_sendto, SENDING, plan_buffer, .count_at = 2, .flags_at = 3, SEND_FLAGS },
	{ SYS_writev, SENDING, plan_vector },
	{ SYS_pwritev2, SENDING, plan_vector, .flags_at = 5 },
	{ SYS_sendmsg, SENDING, plan_message, .flags_at = 2, SEND_FLAGS },
	{ SYS_sendmmsg, SENDING, plan_sent_messages, .flags_at = 3, SEND_FLAGS },
	{ SYS_sendfile, SENDING, plan_copy, .count_at = 3 },
	{ SYS_splice, SENDING, plan_copy, .fd_at = 2, .count_at = 4, .flags_at = 5, SPLICE_FLAGS },
	{ SYS_copy_file_range, SENDING, plan_copy, .fd_at = 2, .count_at = 4 },
	{ SYS_read, RECEIVING, plan_buffer, .count_at = 2 },
	{ SYS_recvfrom, RECEIVING, plan_buffer, .count_at = 2, .flags_at = 3, RECEIVE_FLAGS },
	{ SYS_readv, RECEIVING, plan_vector },
	{ SYS_preadv2, RECEIVING, plan_vector, .flags_at = 5 },
	{ SYS_recvmsg, RECEIVING, plan_message, .flags_at = 2, RECEIVE_FLAGS },
	{ SYS_recvmmsg, RECEIVING, plan_received_messages, .flags_at = 3,
	  RECEIVE_FLAGS | MSG_TRUNC },
	{ SYS_getrandom, RECEIVING, plan_buffer, .count_at = 1 },
};

static const struct transfer *transfer_of(const struct returning_call *c)
{
	ARRAY_EACH(transfer, transfers)
		if (transfer->number == c->call.number)
			return transfer;
	return NULL;
}

bool remainder_may_exist(const struct returning_call *c)
{
	return c->result > 0 && transfer_of(c);
}

static bool is_allowed(const struct planner *p, const struct system_call *call, uint64_t pc)
{
	struct seccomp_data data = { (int)call->number, arch_native()->seccomp_arch, pc };

	memcpy(data.args, call->arguments, sizeof data.args);
	return filters_allow(p->tid, &data);
}

/* Where we may not read the thread's seccomp filters, it only makes its own call again. */
static bool are_steps_allowed(const struct planner *p)
{
	const bool can_read_filters = is_allowed(p, &p->call, p->remainder->original.pc);

	for (size_t i = 0; i < p->step_count; i++) {
		const struct system_call *call = &p->remainder->steps[i].call;
		if (can_read_filters ? !is_allowed(p, call, p->place.call_end)
				     : call->number != p->call.number)
			return false;
	}
	return true;
}

static bool sends_on_unix_stream(const struct planner *p)
{
	return p->descriptor.is_unix_stream && p->transfer->direction == SENDING;
}

/* A call that has sent something raises no SIGPIPE on a socket, so neither may its rest. */
static void avoid_sigpipe(struct planner *p)
{
	struct system_call quiet = p->call;

	if (quiet.number == SYS_write)
		quiet = (struct system_call){
			SYS_sendto, { quiet.arguments[0], quiet.arguments[1], quiet.arguments[2] }
		};
	if (quiet.number == SYS_writev || quiet.number == SYS_pwritev2)
		quiet.number = SYS_sendmsg;
	if (quiet.number == SYS_sendto || quiet.number == SYS_sendmmsg)
		quiet.arguments[3] |= MSG_NOSIGNAL;
	if (quiet.number != p->call.number && !is_allowed(p, &quiet, p->place.call_end))
		return;
	p->call = quiet;
	p->flags |= MSG_NOSIGNAL;
}

/*
 * A terminal's poll waits for all of VMIN anew, and recvmmsg has an error to collect first. A poll
 * of a Unix stream is not ended by a shutdown of the sending direction.
 */
static bool can_wait_first(const struct planner *p)
{
	const struct descriptor *d = &p->descriptor;

	if (d->kind == DESCRIPTOR_SOCKET)
		return !d->has_unknown_timeout && p->call.number != SYS_recvmmsg &&
		       !sends_on_unix_stream(p);
	return p->transfer->direction == SENDING &&
	       (d->kind == DESCRIPTOR_PIPE || d->kind == DESCRIPTOR_TERMINAL);
}

/*
 * A call that has transferred something returns its count on any handled signal or error, and
 * leaves the error for the next call. A new call would outlast a handler with SA_RESTART, and use
 * up the error. So the thread waits in ppoll, and then checks that the descriptor was not reused.
 */
static void add_wait(struct planner *p)
{
	const struct descriptor *d = &p->descriptor;
	const bool is_sending = p->transfer->direction == SENDING;
	const uint64_t unused = ADDRESS_OF(p, unused_tally);
	const struct system_call wait = {
		SYS_ppoll,
		{ ADDRESS_OF(p, awaited), 1, timerisset(&d->timeout) ? ADDRESS_OF(p, timeout) : 0 }
	};
	const struct system_call identify = { SYS_fstat,
					      { (uint64_t)d->fd, ADDRESS_OF(p, status) } };
	/* A pipe that has lost its reader owes the thread a SIGPIPE, which the write brings. */
	struct pollfd failure = { 0 };
	if (d->kind == DESCRIPTOR_SOCKET)
		failure.revents = is_sending ? POLLERR | POLLHUP : POLLERR;

	p->remainder->awaited = (struct pollfd){ d->fd, is_sending ? POLLOUT : POLLIN };
	TIMEVAL_TO_TIMESPEC(&d->timeout, &p->remainder->timeout);
	add_step(p, wait, unused, 1)->check =
		(struct check){ ADDRESS_OF(p, awaited),
				span_le(SPAN(&failure, sizeof failure), 0, sizeof failure), 0 };
	add_step(p, identify, unused, 0)->check =
		(struct check){ ADDRESS_OF(p, status.st_ino), UINT64_MAX, d->inode };
}

static bool read_descriptor(struct planner *p)
{
	struct descriptor *d = &p->descriptor;

	if (p->call.number == SYS_getrandom) {
		d->kind = DESCRIPTOR_ENDLESS;
		return true;
	}
	return descriptor_read(p->tid, (int)p->call.arguments[p->transfer->fd_at],
			       p->transfer->direction, d) &&
	       d->kind != DESCRIPTOR_OTHER && (d->blocks || d->kind == DESCRIPTOR_ENDLESS);
}

bool remainder_plan(struct remainder *out, pid_t tid, const struct returning_call *c,
		    struct remainder_place place)
{
	const struct transfer *t = transfer_of(c);
	struct planner p = { tid, t, c->call, (uint64_t)c->result, .place = place, out };

	if (!t || c->result <= 0)
		return false;
	*out = (struct remainder){ .original = *c };
	p.flags = t->flags_at ? (uint32_t)c->call.arguments[t->flags_at] : 0;
	if (p.flags & ~t->harmless_flags || calls_are_dispatched(tid) || !read_descriptor(&p))
		return false;
	if (sends_on_unix_stream(&p))
		avoid_sigpipe(&p);
	if (can_wait_first(&p)) {
		add_wait(&p);
		p.step_count = are_steps_allowed(&p) ? p.step_count : 0;
	}
	const size_t waits = p.step_count;
	if (!t->plan(&p) || p.step_count == waits)
		return false;
	out->steps[p.step_count - 1].expected = NEVER;
	return are_steps_allowed(&p);
}
