#include "collector/store/health.h"

#include <poll.h>
#include <sys/file.h>

#include "base/sys/clock.h"
#include "base/sys/draft.h"
#include "collector/store/spool.h"

/* Those who only look at the waiter's lock hold it for an instant. */
#define WAITER_LOCK_TIMEOUT (100 * MILLISECOND)

void health_check_release(struct health_check *h)
{
	child_release(&h->child);
}

static bool try_writing(struct store *s, const struct home *home, const struct config *c)
{
	SCOPED(draft) file = { 0 };

	return store_create(s, home->store.text, c, ERR_IGNORED) &&
	       draft_open(&file, s->dir, 0600, ERR_IGNORED);
}

/* The child's end closes the socket, which is the answer. */
static void run_check(int socket, void *context)
{
	(void)socket;
	const struct retention *r = context;
	SCOPED(store) store = { 0 };

	try_writing(&store, r->home, r->config);
}

/* The waiter keeps the spool's directory locked, so a crash loop does not pile up stuck children.
 */
static bool has_waiter(const struct home *home)
{
	SCOPED(store) spool = { 0 };

	return spool_open(&spool, home, ERR_IGNORED) && flock(spool.dir, LOCK_SH | LOCK_NB) != 0 &&
	       errno == EWOULDBLOCK;
}

void health_check_start(struct health_check *h, const struct home *home, const struct config *c)
{
	struct retention of = { .config = c, .home = home };

	h->started_at = clock_now();
	h->is_known_hung = has_waiter(home);
	if (!h->is_known_hung)
		ignore_result(child_start(&h->child, &(struct child_task){ run_check, &of },
					  ERR_IGNORED));
}

bool health_check_await(struct health_check *h, uint64_t patience_ns)
{
	if (h->is_known_hung ||
	    (h->child.socket > 0 &&
	     !deadline_poll(h->child.socket, POLLIN, add_capped(h->started_at, patience_ns))))
		return false;
	child_release(&h->child);
	return true;
}

bool health_await_recovery(const struct home *home, const struct config *c)
{
	SCOPED(store) spool = { 0 };
	SCOPED(store) store = { 0 };

	if (!spool_open(&spool, home, ERR_IGNORED) ||
	    !io_lock(spool.dir, LOCK_EX, deadline_in(WAITER_LOCK_TIMEOUT), ERR_IGNORED))
		return false;
	const bool is_writable = try_writing(&store, home, c);
	/* A bundle that enters the spool after this is its own handler's to move. */
	store_release(&spool);
	return is_writable && spool_empty_into(&(struct retention){ &store, c, home }, ERR_IGNORED);
}
