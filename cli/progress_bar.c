#include "cli/progress_bar.h"

#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "base/sys/clock.h"
#include "base/sys/io.h"
#include "base/sys/parallel.h"

#define FIRST_DRAWN_AFTER (400 * MILLISECOND)
#define DRAWN_EVERY (100 * MILLISECOND)
#define ERASE_REST "\033[K"
enum { USUAL_WIDTH = 80, BAR_WIDTH = 20, LINE_BYTES = 200 };

static struct phrase time_left(uint64_t done, uint64_t total, uint64_t spent_ns)
{
	if (done == 0)
		return (struct phrase){ "" };
	const double left_ns = (double)spent_ns * (double)(total - done) / (double)done;
	return phrase_format(
		", %s left",
		duration_phrase(round_up((uint64_t)MIN(left_ns, (double)DAY) + 1, SECOND)).text);
}

/* A job in the background must not write over what the user types. */
static bool may_draw(void)
{
	const pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return (foreground < 0 || foreground == getpgrp()) &&
	       deadline_poll(STDERR_FILENO, POLLOUT, 0);
}

/* A line that wraps could not be erased. The figures matter most, so the bar comes last. */
static void draw(struct progress *p, uint64_t spent_ns)
{
	static const char marks[] = "####################--------------------";
	const uint64_t done = MIN(atomic_load(&p->done_bytes), p->total_bytes);
	const size_t filled = (size_t)(done / divide_up(p->total_bytes + 1, BAR_WIDTH));
	struct winsize size = { 0 };
	char text[LINE_BYTES];

	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	snprintf(text, sizeof text, "%s: %s of %s%s [%.*s]", p->what, size_phrase(done).text,
		 size_phrase(p->total_bytes).text, time_left(done, p->total_bytes, spent_ns).text,
		 BAR_WIDTH, marks + BAR_WIDTH - filled);
	dprintf(STDERR_FILENO, "\r%.*s" ERASE_REST, (size.ws_col ? size.ws_col : USUAL_WIDTH) - 1,
		text);
}

static void *keep_drawing(void *context)
{
	struct progress_bar *bar = context;
	const uint64_t start = clock_now();
	bool has_drawn = false;

	for (uint64_t wait = FIRST_DRAWN_AFTER;
	     !deadline_poll(bar->wake, POLLIN, deadline_in(wait)); wait = DRAWN_EVERY)
		if (may_draw()) {
			draw(&bar->progress, clock_now() - start);
			has_drawn = true;
		}
	if (has_drawn)
		dprintf(STDERR_FILENO, "\r" ERASE_REST);
	return NULL;
}

static void begin(struct progress *p)
{
	struct progress_bar *bar = (struct progress_bar *)p;

	bar->wake = eventfd(0, EFD_CLOEXEC);
	if (bar->wake > 0 && !thread_start(&bar->thread, keep_drawing, bar, ERR_IGNORED))
		fd_release(&bar->wake);
}

static void end(struct progress *p)
{
	struct progress_bar *bar = (struct progress_bar *)p;

	if (bar->wake > 0 && eventfd_write(bar->wake, 1) == 0)
		pthread_join(bar->thread, NULL);
	fd_release(&bar->wake);
}

struct progress *progress_bar_open(struct progress_bar *bar)
{
	bar->progress.begin = begin;
	bar->progress.end = end;
	return isatty(STDERR_FILENO) && !span_is(span_of(getenv("TERM")), "dumb") ? &bar->progress
										  : NULL;
}
