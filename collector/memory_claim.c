#include "collector/memory_claim.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/data/units.h"
#include "base/sys/io.h"

/* Each purpose has a row of slots, and each capture the slot that its id begins with. */
enum { SLOT_DIGITS = 7 };
#define SLOTS (UINT64_C(1) << (4 * SLOT_DIGITS))
#define SLOT_KIB (UINT64_C(1) << 32)

void memory_claim_release(struct memory_claim *c)
{
	fd_release(&c->fd);
}

/* Whoever can open the file can make claims, and so make captures keep less. */
static bool open_private(struct path path, int *out)
{
	SCOPED_FD int fd = 0;
	struct stat st;

	if (!io_open(AT_FDCWD, path.text, O_RDONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK, &fd,
		     ERR_IGNORED) ||
	    fstat(fd, &st) != 0 || !S_ISREG(st.st_mode) || st.st_uid != geteuid() ||
	    st.st_mode & (S_IRWXG | S_IRWXO))
		return false;
	*out = TAKE(fd);
	return true;
}

void memory_claim_open(struct memory_claim *c, const char *id)
{
	const uid_t uid = geteuid();

	if (!span_to_u64(span_slice(span_of(id), 0, SLOT_DIGITS), 16, &c->slot))
		return;
	if (uid == 0 ? !open_private(path_format("/run/inquest-memory"), &c->fd)
		     : !open_private(path_format("/run/user/%u/inquest-memory", uid), &c->fd))
		ignore_result(open_private(path_format("/dev/shm/inquest-memory.%u", uid), &c->fd));
}

static uint64_t slot_start(enum memory_purpose purpose, uint64_t slot)
{
	return (purpose * SLOTS + slot) * SLOT_KIB;
}

static struct flock range_of(short type, uint64_t start, uint64_t end)
{
	return (struct flock){ .l_type = type,
			       .l_start = (off_t)start,
			       .l_len = (off_t)(end - start) };
}

static void lock_range(int fd, short type, uint64_t start, uint64_t end)
{
	const struct flock range = range_of(type, start, end);

	if (fd > 0 && start < end)
		fcntl(fd, F_OFD_SETLK, &range);
}

void memory_claim_set(const struct memory_claim *c, enum memory_purpose purpose, uint64_t bytes)
{
	const uint64_t start = slot_start(purpose, c->slot);
	const uint64_t end = start + MIN(divide_up(bytes, KIB), SLOT_KIB - 1);

	lock_range(c->fd, F_RDLCK, start, end);
	lock_range(c->fd, F_UNLCK, end, start + SLOT_KIB);
}

/* The kernel names any one lock in a range, and never one of our own. */
// NOLINTNEXTLINE(misc-no-recursion): each call has fewer locks in its range
static void add_claims(int fd, uint64_t start, uint64_t end, struct memory_claims *sum)
{
	while (fd > 0 && start < end) {
		struct flock found = range_of(F_WRLCK, start, end);
		if (fcntl(fd, F_OFD_GETLK, &found) != 0 || found.l_type == F_UNLCK ||
		    found.l_len <= 0)
			return;
		sum->count++;
		sum->bytes += MIN((uint64_t)found.l_len, SLOT_KIB) * KIB;
		add_claims(fd, start, (uint64_t)found.l_start, sum);
		start = (uint64_t)found.l_start + (uint64_t)found.l_len;
	}
}

struct memory_claims memory_claim_others(const struct memory_claim *c, enum memory_purpose purpose)
{
	struct memory_claims sum = { 0 };

	add_claims(c->fd, slot_start(purpose, 0), slot_start(purpose, SLOTS), &sum);
	return sum;
}

uint64_t memory_claimed_by(const char *id, enum memory_purpose purpose)
{
	SCOPED(memory_claim) theirs = { 0 };
	struct memory_claims sum = { 0 };

	memory_claim_open(&theirs, id);
	add_claims(theirs.fd, slot_start(purpose, theirs.slot),
		   slot_start(purpose, theirs.slot + 1), &sum);
	return sum.bytes;
}
