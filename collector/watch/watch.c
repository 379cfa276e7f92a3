#include "collector/watch/watch.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/data/index.h"
#include "base/sys/clock.h"
#include "collector/pipeline/pipeline.h"
#include "collector/store/metrics.h"
#include "collector/watch/alarms.h"
#include "collector/watch/fire.h"
#include "collector/watch/kills.h"

#define SEARCH_EVERY (2 * SECOND)
#define SEARCH_ALL_EVERY (5 * MINUTE)
#define LAST_CAPTURE_WITHIN (5 * MINUTE)

/* When one watch has fired in the last hour, oldest first. */
struct recent_captures {
	VEC(uint64_t) times;
};

struct watcher {
	struct watch_options options;
	struct targets targets;
	struct searcher searcher;
	struct kills kills;
	int signals;
	struct child capture; /* at most one at a time */
	struct index watch_names;
	VEC(struct recent_captures) recent; /* for each of those */
	uint64_t captures, next_sample, next_search, next_full_search;
	struct err search_fault, capture_fault;
	bool must_end;
};

static void watcher_release(struct watcher *w)
{
	child_release(&w->capture);
	targets_release(&w->targets);
	searcher_release(&w->searcher);
	kills_release(&w->kills);
	fd_release(&w->signals);
	VEC_EACH(recent, &w->recent)
		VEC_RELEASE(&recent->times);
	VEC_RELEASE(&w->recent);
	index_release(&w->watch_names);
}

static void count_drop(const struct watcher *w, enum drop_reason reason)
{
	struct err e;

	if (!metrics_note_drop(w->options.request->home, w->options.config, reason, &e))
		request_notify(w->options.request, "%s", e.text);
}

static const struct section *watch_named(const struct watcher *w, const char *name)
{
	VEC_EACH(section, &w->options.config->named)
		if (!w->options.watch && section->kind == IN_WATCH &&
		    strcmp(section->name, name) == 0)
			return section;
	return w->options.watch;
}

static uint64_t setting(const struct watcher *w, const struct section *watch, enum setting_id id)
{
	return config_get_for(w->options.config, watch, id)->amount.value;
}

static struct watches watches_of(const struct watcher *w)
{
	const struct config *c = w->options.config;

	return w->options.watch ? (struct watches){ w->options.watch, 1 }
				: (struct watches){ c->named.items, c->named.len };
}

static bool search(struct watcher *w, struct err *e)
{
	const bool is_full = deadline_passed(w->next_full_search);
	const bool was_overfull = w->searcher.is_overfull;

	w->next_search = deadline_in(SEARCH_EVERY - 100 * MILLISECOND);
	w->next_full_search = is_full ? deadline_in(SEARCH_ALL_EVERY) : w->next_full_search;
	w->targets.ring_capacity =
		MIN(MAX(setting(w, NULL, SET_HISTORY) / setting(w, NULL, SET_SAMPLE_EVERY), 2),
		    RING_SAMPLES_MAX);
	const bool is_whole = search_targets(&w->searcher, &w->targets, watches_of(w), is_full, e);
	if (w->searcher.is_overfull && !was_overfull)
		request_notify(w->options.request,
			       "there are more targets than the limit of %d; the rest are not "
			       "watched",
			       TARGETS_MAX);
	targets_sweep(&w->targets, setting(w, NULL, SET_HISTORY));
	targets_refresh(&w->targets);
	return is_whole;
}

/* A fault is told once, and the targets that we have are still watched. */
static void tell_search_fault(struct watcher *w, const struct err *fault)
{
	if (strcmp(fault->text, w->search_fault.text) != 0)
		request_notify(w->options.request, "%s", fault->text);
	w->search_fault = *fault;
}

static void report_kills(struct watcher *w)
{
	struct err e;

	if (!kills_report(&w->kills, &w->targets, watches_of(w), &e))
		tell_search_fault(w, &e);
}

static void tick(struct watcher *w)
{
	const uint64_t period = setting(w, NULL, SET_SAMPLE_EVERY);
	const bool is_search_due = deadline_passed(w->next_search);
	struct err e;

	if (is_search_due && !search(w, &e))
		tell_search_fault(w, &e);
	alarms_sample(&w->targets);
	/* Kills come after the samples, which may find that a victim has gone. */
	kills_count_all(&w->kills, &w->targets);
	report_kills(w);
	if (is_search_due)
		targets_follow_moves(&w->targets);
	w->next_sample = deadline_passed(add_capped(w->next_sample, period))
				 ? deadline_in(period)
				 : add_capped(w->next_sample, period);
}

static void forget_older_than_an_hour(struct recent_captures *recent)
{
	size_t kept = 0;

	VEC_EACH(time, &recent->times)
		if (!deadline_passed(*time + HOUR))
			recent->times.items[kept++] = *time;
	recent->times.len = kept;
}

/* Returns why the alarm may not fire now. With DROP_NONE, it is counted as having fired. */
static enum drop_reason restraint_on(struct watcher *w, const struct section *watch,
				     const struct alarm *a)
{
	struct recent_captures *recent =
		INDEX_ENTRY(&w->watch_names, &w->recent, span_of(a->watch));

	if (a->fired_at > 0 && a->condition.kind != WHEN_EVERY &&
	    !deadline_passed(add_capped(a->fired_at, setting(w, watch, SET_COOLDOWN))))
		return DROP_COOLDOWN;
	if (!recent)
		return DROP_HOURLY_CAP;
	forget_older_than_an_hour(recent);
	return recent->times.len < setting(w, watch, SET_MAX_PER_HOUR) &&
			       VEC_PUSH(&recent->times, ERR_IGNORED, clock_now())
		       ? DROP_NONE
		       : DROP_HOURLY_CAP;
}

static void act_on(struct watcher *w, const struct target *t, struct alarm *a)
{
	const struct section *watch = watch_named(w, a->watch);
	const enum drop_reason restraint = watch ? restraint_on(w, watch, a) : DROP_NONE;
	struct err e;

	if (watch && restraint == DROP_NONE) {
		const bool has_started = fire(
			&w->capture,
			(struct firing){ w->options.request, watch, t, a, w->options.approve }, &e);
		request_notify(w->options.request, "%s: %s%s%s", t->name, a->condition.text,
			       has_started ? "" : "; ", has_started ? "" : e.text);
		a->fired_at = clock_now();
		a->is_spent = true;
		a->was_dropped = false;
	} else if (watch && !a->was_dropped) {
		request_notify(w->options.request, "%s: %s; not captured, because of %s", t->name,
			       a->condition.text,
			       restraint == DROP_COOLDOWN ? "cooldown" : "max-per-hour");
		count_drop(w, restraint);
		a->was_dropped = true;
	}
	a->due_at = 0;
}

/* The one that has waited longest goes first. */
static void act_on_alarms(struct watcher *w)
{
	while (w->capture.pid <= 0 && !w->must_end) {
		struct target *target = NULL;
		struct alarm *first = NULL;
		VEC_EACH(t, &w->targets)
			VEC_EACH(a, &t->alarms)
				if (a->due_at > 0 && (!first || a->due_at < first->due_at)) {
					target = t;
					first = a;
				}
		if (!first)
			return;
		act_on(w, target, first);
	}
}

static void collect_capture(struct watcher *w, uint64_t deadline)
{
	struct err e;

	if (!outcome_receive(w->capture.socket, deadline, NULL, &e)) {
		request_notify(w->options.request, "%s", e.text);
		w->capture_fault = e;
		count_drop(w, e.code == ERR_INCOMPLETE ? DROP_NONE : DROP_FAILED);
	}
	child_release(&w->capture);
	w->must_end = w->must_end || ++w->captures >= w->options.count;
}

static void hear_signal(struct watcher *w)
{
	struct signalfd_siginfo info;
	struct err e;

	if (read(w->signals, &info, sizeof info) != sizeof info)
		return;
	w->must_end = w->must_end || info.ssi_signo != SIGHUP;
	if (w->must_end)
		return;
	if (!config_load(w->options.config, w->options.request->home, &e)) {
		request_notify(w->options.request, "%s; the old config stays", e.text);
		return;
	}
	w->next_sample = w->next_search = w->next_full_search = 0;
	request_notify(w->options.request, "the config is reloaded");
}

/* What we wait for, and the target of each of the kernel's notifications. */
struct waiting {
	VEC(struct pollfd) fds;
	VEC(size_t) targets;
};

static void waiting_release(struct waiting *w)
{
	VEC_RELEASE(&w->fds);
	VEC_RELEASE(&w->targets);
}

static bool add_wait(struct waiting *w, int fd, short events, size_t target, struct err *e)
{
	return fd <= 0 || (VEC_PUSH(&w->targets, e, target) &&
			   VEC_PUSH(&w->fds, e, (struct pollfd){ .fd = fd, .events = events }));
}

static void handle_event(struct watcher *w, const struct pollfd *polled, size_t target)
{
	if (polled->events == POLLPRI) {
		struct target *t = &w->targets.items[target];
		if (polled->fd == t->sampler.files[SAMPLER_EVENTS])
			kills_count(t);
		alarms_handle_notification(t, polled->fd, polled->revents & POLLERR);
	} else if (polled->fd == w->signals) {
		hear_signal(w);
	} else if (polled->fd == w->capture.socket) {
		collect_capture(w, 0);
	}
}

static bool wait_for_events(struct watcher *w, struct err *e)
{
	SCOPED(waiting) waiting = { 0 };
	bool fine = add_wait(&waiting, w->signals, POLLIN, 0, e) &&
		    add_wait(&waiting, w->capture.socket, POLLIN, 0, e) &&
		    add_wait(&waiting, w->kills.log.kmsg.fd, POLLIN, 0, e);

	VEC_EACH(t, &w->targets)
		VEC_EACH(a, &t->alarms)
			fine = fine && (!t->is_there ||
					add_wait(&waiting,
						 a->condition.kind == WHEN_OOM_KILL
							 ? t->sampler.files[SAMPLER_EVENTS]
							 : a->notifier,
						 POLLPRI, (size_t)(t - w->targets.items), e));
	const struct timespec left = timespec_of(subtract_capped(w->next_sample, clock_now()));
	if (!fine || (ppoll(waiting.fds.items, waiting.fds.len, &left, NULL) < 0 &&
		      errno != EINTR && !err_errno(e, "cannot wait")))
		return false;
	for (size_t i = 0; i < waiting.fds.len; i++)
		if (waiting.fds.items[i].revents)
			handle_event(w, &waiting.fds.items[i], waiting.targets.items[i]);
	report_kills(w);
	return true;
}

static bool begin(struct watcher *w, struct err *e)
{
	const struct section *watch = w->options.watch;

	SCOPED(process) named = { 0 };
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	w->signals = signalfd(-1, &set, SFD_CLOEXEC);

	if (w->signals < 0)
		return err_errno(e, "cannot listen for signals");
	kills_open(&w->kills);
	if ((watch && watch->values[SET_PID].is_set &&
	     !process_open(&named, (pid_t)watch->values[SET_PID].amount.value, e)) ||
	    !pipeline_check(w->options.request, e) || !recorder_open(&w->targets.recorder, e) ||
	    !search(w, e))
		return false;
	if (named.dir > 0 && named.word == 0)
		return err_set(e, EPERM, "we may not examine process %d; run inquest as root",
			       named.pid);
	kills_count_all(&w->kills, &w->targets);
	count_drop(w, DROP_NONE);
	request_notify(w->options.request, "watching %zu %s%s", w->targets.len,
		       w->targets.len == 1 ? "target" : "targets",
		       named.dir > 0 ? "" : ", and any that appear");
	return true;
}

bool watch_run(struct watch_options options, struct err *e)
{
	SCOPED(watcher) w = { .options = options };
	const bool follows_one = options.watch && options.watch->values[SET_PID].is_set;

	if (!begin(&w, e))
		return false;
	while (!w.must_end) {
		if (deadline_passed(w.next_sample))
			tick(&w);
		act_on_alarms(&w);
		if (follows_one && w.capture.pid <= 0 &&
		    (w.targets.len == 0 || !w.targets.items[0].is_there)) {
			request_notify(options.request, "the process has ended");
			break;
		}
		if (!wait_for_events(&w, e))
			return false;
	}
	if (w.capture.pid > 0 && kill(w.capture.pid, SIGTERM) == 0)
		collect_capture(&w, deadline_in(LAST_CAPTURE_WITHIN));
	return options.count == UNLIMITED || w.capture_fault.code == 0 ||
	       err_set(e, EIO, "not every capture succeeded");
}
