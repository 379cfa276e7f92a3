#include "collector/store/health.h"

#include <poll.h>
#include <sys/file.h>

#include "base/sys/clock.h"
#include "base/sys/draft.h"
#include "collector/store/spool.h"

/* Those who only look at the waiter's lock hold it for an instant. */
#define WAITER_LOCK_TIMEOUT (100 * MILLISECOND)

/* While a process waits for the store, this file in the spool says when a check last went
 * unanswered. */
#define UNANSWERED "unanswered"
#define CHECK_AGAIN_AFTER MINUTE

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
	SCOPED(store) spool = { 0 };
	SCOPED(store) store = { 0 };

	try_writing(&store, r->home, r->config);
	if (spool_open(&spool, r->home, ERR_IGNORED))
		unlinkat(spool.dir, UNANSWERED, 0);
}

static void note_unanswered(const struct store *spool)
{
	const struct phrase now = phrase_format("%lu", clock_now());

	ignore_result(draft_save_at(spool->dir, UNANSWERED, span_of(now.text), 0600, DRAFT_REPLACE,
				    ERR_IGNORED));
}

/*
 * The waiter keeps the spool's directory locked, so that a crash loop does not pile up stuck
 * children. Some checks are still made, as the waiter may be stuck on a mount that has been
 * replaced.
 */
static bool skips_check(const struct home *home)
{
	SCOPED(store) spool = { 0 };
	uint64_t checked_at = 0;

	if (!spool_open(&spool, home, ERR_IGNORED) || flock(spool.dir, LOCK_SH | LOCK_NB) == 0 ||
	    !io_read_number(spool.dir, UNANSWERED, &checked_at))
		return false;
	if (!deadline_passed(checked_at + CHECK_AGAIN_AFTER))
		return true;
	note_unanswered(&spool);
	return false;
}

void health_check_start(struct health_check *h, const struct home *home, const struct config *c)
{
	struct retention of = { .config = c, .home = home };

	h->started_at = clock_now();
	h->is_known_hung = skips_check(home);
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
	note_unanswered(&spool);
	const bool is_writable = try_writing(&store, home, c);
	/* A bundle that enters the spool after this is its own handler's to move. */
	store_release(&spool);
	return is_writable && spool_empty_into(&(struct retention){ &store, c, home }, ERR_IGNORED);
}
