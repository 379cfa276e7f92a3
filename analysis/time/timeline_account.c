#include "analysis/time/timeline_account.h"

#include "analysis/time/trace.h"
#include "bundle/evidence/schema.h"

enum { LISTED_MAX = 20 }; /* of the messages, and of each kind of episode in a bundle */
#define NOTABLE_NS (10 * MILLISECOND)

// clang-format off
static STRUCT_SHAPE(clock_correction,
	FIELD(clock_correction, hostname), FIELD(clock_correction, boot_id),
	FIELD(clock_correction, correction_ns));

static STRUCT_SHAPE(timeline_event,
	FIELD(timeline_event, time), FIELD(timeline_event, hostname),
	FIELD(timeline_event, program), FIELD(timeline_event, pid), FIELD(timeline_event, text));

STRUCT_SHAPE(timeline_account,
	LIST_FIELD(timeline_account, clocks, clock_correction),
	ARRAY_FIELD(timeline_account, unordered), FIELD(timeline_account, messages),
	FIELD(timeline_account, origin), LIST_FIELD(timeline_account, events, timeline_event));
// clang-format on

void timeline_account_release(struct timeline_account *account)
{
	arena_release(&account->arena);
	*account = (struct timeline_account){ 0 };
}

static void describe_boot(const struct timeline *t, const struct boot *boot,
			  struct timeline_account *account)
{
	const struct evidence *ev = &t->lanes.items[boot->first_lane].evidence;
	struct arena *arena = &account->arena;

	LIST_PUSH(arena, &account->clocks,
		  (struct clock_correction){
			  ev->host.hostname, ev->host.boot_id, { true, boot->correction_ns } });
	if (t->boots.len == 1 || boot->has_message)
		return;
	LIST_PUSH(arena, &account->unordered,
		  arena_printf(arena,
			       "no message ties %s to another host, so it is placed by its wall "
			       "clock alone%s",
			       text_or(ev->host.hostname, "?"),
			       ev->time.ntp_synchronized.value ? ""
							       : ", which was not synchronized"));
}

bool timeline_describe_clocks(const struct timeline *t, struct timeline_account *account,
			      struct err *e)
{
	struct arena *arena = &account->arena;
	const size_t backwards = timeline_count_backwards(t);

	account->clocks.is_known = account->unordered.is_known = true;
	account->messages = t->messages.len;
	VEC_EACH(boot, &t->boots)
		describe_boot(t, boot, account);
	if (backwards > 0)
		LIST_PUSH(arena, &account->unordered,
			  arena_printf(arena,
				       "%zu receives still precede their sends, since no fixed "
				       "correction fits all messages",
				       backwards));
	if (t->unmatched > 0)
		LIST_PUSH(arena, &account->unordered,
			  arena_printf(
				  arena,
				  "%lu receives have no send, or sends in several other processes",
				  t->unmatched));
	return arena_check(arena, e);
}

void capture_headline(struct buf *out, const struct evidence *ev)
{
	buf_add_text(out, NAME_OR(capture_kind, ev->kind, "?"));
	if (evidence_has_signal(ev))
		buf_printf(out, ", %s", ev->signal.fatal.name);
	if (ev->exit.status.is_known)
		buf_printf(out, ", status %lu", ev->exit.status.value);
	if (ev->findings.len > 0)
		buf_printf(out, ": %s", ev->findings.items[0].summary);
}

/* Where the events of one lane go. */
struct event_list {
	const struct timeline *timeline;
	const struct lane *lane;
	struct timeline_account *account;
};

/* `text` is copied. */
static void list_event(const struct event_list *list, uint64_t monotonic_ns, const struct buf *text)
{
	const struct evidence *ev = &list->lane->evidence;
	struct arena *arena = &list->account->arena;
	const uint64_t moment_ns = timeline_moment(list->timeline, list->lane, monotonic_ns);
	const struct timeline_event event = {
		.time = arena_string(arena, span_of(moment_phrase(moment_ns).text)),
		.hostname = ev->host.hostname,
		.program = ev->process.comm,
		.pid = ev->process.pid,
		.text = arena_string(arena, buf_span(text)),
		.moment_ns = moment_ns,
		.sequence = list->account->events.len,
	};

	LIST_PUSH(arena, &list->account->events, event);
}

/* An operation is listed however short it was, since the program has marked it. */
static void list_episodes(const struct event_list *list, const struct episodes *all,
			  const char *prefix)
{
	for (size_t i = 0; i < MIN(all->len, LISTED_MAX); i++) {
		const struct episode *episode = &all->items[i];
		SCOPED(buf) text = { 0 };
		if (!episode->id && episode->duration_ns < NOTABLE_NS)
			continue;
		buf_printf(&text, "%s%s, for %s, in thread %lu", prefix,
			   text_or(episode->id, text_or(episode->name, "")),
			   duration_phrase(episode->duration_ns).text, episode->tid);
		list_event(list, episode->start_monotonic_ns, &text);
	}
}

static void list_lane(const struct event_list *list)
{
	const struct evidence *ev = &list->lane->evidence;
	SCOPED(buf) headline = { 0 };
	SCOPED(buf) trigger = { 0 };

	capture_headline(&headline, ev);
	list_event(list, number_or(ev->time.monotonic_ns, 0), &headline);
	if (ev->capture.trigger.condition) {
		buf_printf(&trigger, "a watch fired: %s", ev->capture.trigger.condition);
		list_event(list, number_or(ev->capture.trigger.monotonic_ns, 0), &trigger);
	}
	list_episodes(list, &ev->trace.operations, "operation ");
	list_episodes(list, &ev->trace.slowest_calls, "");
	list_episodes(list, &ev->trace.longest_waits, "waiting for a CPU");
}

static void list_span(const struct event_list *list, const struct time_span *s)
{
	SCOPED(buf) name = { 0 };

	trace_span_name(&name, &list->lane->evidence, s);
	list_event(list, s->start_ns, &name);
}

static int by_time(const void *a, const void *b)
{
	const struct timeline_event *x = a, *y = b;

	return x->moment_ns != y->moment_ns ? compare_u64(x->moment_ns, y->moment_ns)
					    : compare_u64(x->sequence, y->sequence);
}

bool timeline_list_events(const struct timeline *t, struct timeline_account *account, struct err *e)
{
	account->events.is_known = true;
	VEC_EACH(lane, &t->lanes)
		list_lane(&(struct event_list){ t, lane, account });
	for (size_t i = 0; i < MIN(t->messages.len, LISTED_MAX); i++) {
		const struct message *m = &t->messages.items[i];
		list_span(&(struct event_list){ t, m->from, account }, m->send);
		list_span(&(struct event_list){ t, m->to, account }, m->receive);
	}
	VEC_SORT(&account->events, by_time);
	return arena_check(&account->arena, e);
}
