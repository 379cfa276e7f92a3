#include <time.h>

#include "analyst/catalog.h"
#include "analyst/crash_groups.h"
#include "analyst/group_titles.h"
#include "base/data/units.h"
#include "base/sys/clock.h"
#include "bundle/evidence/schema.h"
#include "capture/cgroup.h"
#include "cli/capturing/common.h"
#include "cli/commands.h"
#include "cli/reading/common.h"
#include "cli/selection.h"
#include "cli/terminal.h"

enum { HOST_WIDTH = 16, HOSTS_WIDTH = 5, PROGRAM_WIDTH = 15 };

struct query {
	const char *match, *incident;
	const struct recipients *readers; /* if there are any, one of them must be a reader */
	struct phrase since, until;	  /* in the labels' format, so that they compare as text */
	uint64_t newest;
	bool is_reversed, is_remote, is_json;
};

static bool parse_moment(const struct invocation *in, enum option_id id, struct phrase *out,
			 struct err *e)
{
	uint64_t ns = 0;

	if (!has_option(in, id))
		return true;
	if (!moment_parse(span_of(option_text(in, id)), clock_ns(CLOCK_REALTIME), &ns, e))
		return err_about(e, "%s", option_name(id));
	*out = moment_phrase(ns);
	return true;
}

static bool parse_query(const struct invocation *in, struct query *q, struct err *e)
{
	*q = (struct query){
		.match = operand(in, 0),
		.incident = option_text(in, OPT_INCIDENT),
		.until = { "~" },
		.newest = has_option(in, OPT_LAST) ? 1 : UNLIMITED,
		.is_reversed = has_option(in, OPT_REVERSE),
		.is_remote = has_option(in, OPT_FROM),
		.is_json = has_option(in, OPT_JSON),
	};
	if (has_option(in, OPT_NEWEST) &&
	    !span_to_u64(span_of(option_text(in, OPT_NEWEST)), 10, &q->newest))
		return err_set(e, ERR_USAGE, "-n takes a number, not '%s'",
			       option_text(in, OPT_NEWEST));
	return parse_moment(in, OPT_SINCE, &q->since, e) &&
	       parse_moment(in, OPT_UNTIL, &q->until, e);
}

static bool is_named(const struct label *label, const char *match)
{
	enum { COMM_LEN = 15 };
	struct path real;
	uint64_t pid = 0;
	struct span hash = span_of(label->fingerprint);

	span_cut(&hash, ':');
	if (span_is(hash, match) ||
	    (strlen(match) >= BUNDLE_SHORT_ID_LEN && span_starts(span_of(label->id), match)))
		return true;
	if (span_to_u64(span_of(match), 10, &pid))
		return number_or(label->pid, 0) == pid;
	if (strchr(match, '/'))
		return text_equal(label->exe, match) ||
		       (realpath(match, real.text) && text_equal(label->exe, real.text));
	return span_equal(span_of(label->program), span_slice(span_of(match), 0, COMM_LEN)) ||
	       strcmp(path_name(text_or(label->exe, "")), match) == 0 ||
	       text_equal(label->unit, match) || text_equal(label->hostname, match) ||
	       text_equal(label->fingerprint, match);
}

static bool is_read_by(const struct catalog_entry *entry, const struct recipients *readers)
{
	VEC_EACH(key, readers)
		if (texts_have(&entry->readers, key->text))
			return true;
	return readers->len == 0;
}

static bool matches(const struct query *q, const struct catalog_entry *entry)
{
	const struct label *label = &entry->label;
	const char *time = text_or(label->time, "");

	return strcmp(time, q->since.text) >= 0 && strcmp(time, q->until.text) <= 0 &&
	       (!q->match || is_named(label, q->match)) && is_read_by(entry, q->readers) &&
	       (!q->incident || text_equal(label->incident, q->incident));
}

/* A group that has bundles was made of matching ones. Any other comes from the store's counts. */
static bool group_matches(const struct query *q, const struct crash_group *group)
{
	const struct label label = { .fingerprint = group->fingerprint,
				     .program = group->seen.program };

	return !q->match || group->bundles > 0 || is_named(&label, q->match);
}

static struct phrase local_time(const char *utc)
{
	struct phrase when = { "?" };
	struct tm local;
	uint64_t ns = 0;

	if (moment_parse(span_of(utc), 0, &ns, ERR_IGNORED))
		strftime(when.text, sizeof when.text, "%F %T %Z",
			 localtime_r(&(time_t){ (time_t)(ns / SECOND) }, &local));
	return when;
}

static void add_remark(struct buf *remarks, const char *remark)
{
	if (remark)
		buf_printf(remarks, "%s%s", remarks->len > 0 ? ", " : "  (", remark);
}

/* The column that only a remote's listing has, with the gap after it. */
struct host_column {
	char text[256];
};

static struct host_column host_column(const struct query *q, int width, const char *text)
{
	struct host_column column = { "" };

	if (q->is_remote)
		snprintf(column.text, sizeof column.text, "%-*.250s  ", width, text);
	return column;
}

static void say_bundle_heading(const struct query *q)
{
	say("%-23s  %-8s  %-8s  %7s  %5s  %-7s  %-9s  %9s  %s%s", "TIME", "ID", "KIND", "PID",
	    "UID", "SIGNAL", "CORE", "SIZE", host_column(q, HOST_WIDTH, "HOST").text, "PROGRAM");
}

static void say_bundle(const struct query *q, const void *row)
{
	const struct catalog_entry *entry = row;
	const struct label *label = &entry->label;
	const bool is_core_removed = entry->parts.is_known && label->core != CORE_IS_ABSENT &&
				     !catalog_entry_has_part(entry, PART_MEMORY);
	SCOPED(buf) remarks = { 0 };

	add_remark(&remarks, entry->in_progress ? "in progress" : NULL);
	add_remark(&remarks, entry->damaged ? "damaged" : NULL);
	add_remark(&remarks, entry->pinned.value ? "pinned" : NULL);
	add_remark(&remarks, entry->shipped.value ? "shipped" : NULL);
	add_remark(&remarks, label->trigger);
	add_remark(&remarks, label_degraded_or(label, NULL));
	add_remark(&remarks, label->incident);
	say("%-23s  %-8.8s  %-8s  %7lu  %5lu  %-7s  %-9s  %9s  %s%s%s%s",
	    local_time(label->time).text, text_or(label->id, "?"), label_kind_or(label, "-"),
	    number_or(label->pid, 0), number_or(label->uid, 0), text_or(label->signal, "-"),
	    is_core_removed ? "removed" : label_core_or(label, "-"),
	    entry->size_bytes.is_known ? size_phrase(entry->size_bytes.value).text : "-",
	    host_column(q, HOST_WIDTH, text_or(label->hostname, "?")).text,
	    text_or(label->program, "?"), buf_text(&remarks), remarks.len > 0 ? ")" : "");
}

static json_t *bundle_json(const void *row)
{
	return catalog_entry_json(row);
}

static void say_group_heading(const struct query *q)
{
	say("%7s  %4s  %-23s  %-23s  %-18s  %-8s  %-7s  %s%-*s  %-7s  %s", "COUNT", "KEPT", "FIRST",
	    "LAST", "FINGERPRINT", "BEST", "SIGNAL", host_column(q, HOSTS_WIDTH, "HOSTS").text,
	    PROGRAM_WIDTH, "PROGRAM", "TREND", "TITLE");
}

static void add_build(struct buf *out, const struct build *b)
{
	buf_printf(out, b->version ? "%s" : "build %.8s", text_or(b->version, text_or(b->id, "?")));
}

static void add_title(struct buf *out, const struct crash_group *group)
{
	const struct build *first = &group->first_build, *last = &group->last_build;
	const bool is_same = first->version ? text_equal(first->version, last->version)
					    : text_equal(first->id, last->id);

	buf_add_text(out, text_or(group->title, "-"));
	if (!first->version && !first->id && !last->version && !last->id)
		return;
	buf_add_text(out, " (");
	add_build(out, first);
	if (!is_same) {
		buf_add_text(out, " to ");
		add_build(out, last);
	}
	buf_add_byte(out, ')');
}

static void say_group(const struct query *q, const void *row)
{
	const struct crash_group *group = row;
	const struct crash_count *seen = &group->seen;
	SCOPED(buf) title = { 0 };

	add_title(&title, group);
	say("%7lu  %4lu  %-23s  %-23s  %-18s  %-8.8s  %-7s  %s%-*s  %-7s  %s", seen->count.value,
	    group->bundles, local_time(seen->first).text, local_time(seen->last).text,
	    group->fingerprint, text_or(group->id, "-"), text_or(seen->signal, "-"),
	    host_column(q, HOSTS_WIDTH, phrase_format("%lu", group->hosts.value).text).text,
	    PROGRAM_WIDTH, text_or(seen->program, "?"), NAME_OR(trend, group->trend, "-"),
	    buf_text(&title));
}

static json_t *group_json(const void *row)
{
	json_t *json = NULL;

	return shape_write(&crash_group_shape, row, &json) ? json : NULL;
}

/* The matching rows, oldest first, and how to print their type. */
struct table {
	VEC(const void *) rows;
	void (*say_heading)(const struct query *q);
	void (*say_row)(const struct query *q, const void *row);
	json_t *(*row_json)(const void *row);
};

static void table_release(struct table *t)
{
	VEC_RELEASE(&t->rows);
}

static bool select_entries(const struct query *q, const struct listing *all, struct table *out,
			   struct err *e)
{
	*out = (struct table){ .say_heading = say_bundle_heading, say_bundle, bundle_json };
	VEC_EACH(entry, &all->entries)
		if (matches(q, entry) && !VEC_PUSH(&out->rows, e, entry))
			return false;
	return true;
}

static bool select_groups(const struct query *q, const struct listing *all,
			  struct crash_groups *groups, struct table *out, struct err *e)
{
	*out = (struct table){ .say_heading = say_group_heading, say_group, group_json };
	VEC_EACH(entry, &all->entries)
		if (matches(q, entry))
			crash_groups_add(groups, entry);
	if (!crash_groups_finish(groups, e))
		return false;
	VEC_EACH(group, &groups->list)
		if (group_matches(q, group) && !VEC_PUSH(&out->rows, e, group))
			return false;
	return true;
}

static size_t shown_count(const struct query *q, const struct table *t)
{
	return MIN(t->rows.len, q->newest);
}

static const void *shown_row(const struct query *q, const struct table *t, size_t n)
{
	return t->rows
		.items[q->is_reversed ? t->rows.len - 1 - n : t->rows.len - shown_count(q, t) + n];
}

static void say_table(const struct query *q, const struct table *t)
{
	t->say_heading(q);
	for (size_t n = 0; n < shown_count(q, t); n++)
		t->say_row(q, shown_row(q, t, n));
}

static bool say_table_json(const struct query *q, const struct table *t, struct err *e)
{
	json_auto_t *rows = json_array();

	for (size_t n = 0; n < shown_count(q, t); n++)
		if (json_array_append_new(rows, t->row_json(shown_row(q, t, n))) != 0)
			return err_memory(e);
	say_json(rows);
	return true;
}

/* Only the groups that are shown are worth opening a bundle for. */
static bool add_titles(struct invocation *in, const struct query *q, struct crash_groups *groups,
		       struct err *e)
{
	SCOPED(keyring) keys = { 0 };
	struct remote remote;
	const struct titling t = { { &in->home, NULL, &in->values[OPT_TRUST], &in->candidates },
				   q->is_remote ? &remote : NULL,
				   &keys,
				   memory_available() };
	uint64_t left = q->newest;

	if (!keys_load(&keys, in, e) && has_option(in, OPT_IDENTITY))
		return false;
	/* A listing asks for no passphrase or token unless it was given that key. */
	if (!has_option(in, OPT_IDENTITY) && keys.locked.len + keys.open.plugins.buf.len > 0)
		return true;
	if (q->is_remote && !remote_locate(&remote, &in->home, option_text(in, OPT_FROM), e))
		return false;
	for (size_t i = groups->list.len; i-- > 0 && left > 0;)
		if (group_matches(q, &groups->list.items[i])) {
			group_add_title(&t, &groups->list.items[i], &groups->arena);
			left--;
		}
	return arena_check(&groups->arena, e);
}

bool cmd_list(struct invocation *in, struct err *e)
{
	const bool is_grouped = has_option(in, OPT_GROUP);
	/* The counts of deleted crashes have no times or incidents to filter by. */
	const bool uses_counts = is_grouped && !has_option(in, OPT_INCIDENT) &&
				 !has_option(in, OPT_READER) && !has_option(in, OPT_SINCE) &&
				 !has_option(in, OPT_UNTIL);
	SCOPED(catalog) catalog = { 0 };
	SCOPED(listing) all = { 0 };
	SCOPED(crash_groups) groups = { .now_ns = clock_ns(CLOCK_REALTIME),
					.counts_earlier = uses_counts };
	SCOPED(section) flags = { 0 };
	SCOPED(table) table = { 0 };
	struct query q;
	struct path where;
	uint64_t since_ns = 0;

	if (!parse_query(in, &q, e) || !settings_of_options(in, &flags, e))
		return false;
	q.readers = &flags.values[SET_FULL].keys;
	ignore_result(moment_parse(span_of(q.since.text), 0, &since_ns, ERR_IGNORED));
	if (!list_source(in, since_ns, &catalog, &where, &all, e))
		return false;
	for (size_t i = 0; uses_counts && i < catalog.count; i++)
		crash_groups_add_counts(&groups, &catalog.stores[i]);
	if (is_grouped ? !(select_groups(&q, &all, &groups, &table, e) &&
			   add_titles(in, &q, &groups, e))
		       : !select_entries(&q, &all, &table, e))
		return false;
	if (q.is_json)
		return say_table_json(&q, &table, e);
	if (shown_count(&q, &table) > 0)
		say_table(&q, &table);
	else if (all.entries.len > 0)
		tell("no bundle matches");
	else
		tell("there are no bundles in %s", where.text);
	return true;
}
