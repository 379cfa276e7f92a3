#include <time.h>

#include "analyst/catalog.h"
#include "analyst/remote_catalog.h"
#include "base/data/units.h"
#include "base/sys/clock.h"
#include "cli/commands.h"
#include "cli/terminal.h"

enum { HOST_WIDTH = 16, HOSTS_WIDTH = 5 };

struct query {
	const char *match, *incident;
	struct phrase since, until; /* as labels have it, so that they compare as text */
	uint64_t newest;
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
	*q = (struct query){ operand(in, 0),
			     option_text(in, OPT_INCIDENT),
			     { "" },
			     { "~" },
			     has_option(in, OPT_LAST) ? 1 : UNLIMITED };
	if (has_option(in, OPT_NEWEST) &&
	    !span_to_u64(span_of(option_text(in, OPT_NEWEST)), 10, &q->newest))
		return err_set(e, ERR_USAGE, "-n takes a number, not '%s'",
			       option_text(in, OPT_NEWEST));
	return parse_moment(in, OPT_SINCE, &q->since, e) &&
	       parse_moment(in, OPT_UNTIL, &q->until, e);
}

static bool has_bytes(const json_t *entry, const char *key, struct span wanted)
{
	SCOPED(buf) bytes = { 0 };

	json_get_bytes(entry, key, &bytes);
	return span_equal(buf_span(&bytes), wanted);
}

static bool is_named(const json_t *entry, const char *match)
{
	enum { COMM_LEN = 15 };
	struct path real;
	uint64_t pid = 0;
	struct span fingerprint = span_of(json_text(entry, "fingerprint"));

	span_cut(&fingerprint, ':');
	if (span_is(fingerprint, match) || (strlen(match) >= BUNDLE_SHORT_ID_LEN &&
					    span_starts(span_of(json_text(entry, "id")), match)))
		return true;
	if (span_to_u64(span_of(match), 10, &pid))
		return json_count_or(entry, "pid", 0) == pid;
	if (strchr(match, '/'))
		return has_bytes(entry, "exe", span_of(match)) ||
		       (realpath(match, real.text) && has_bytes(entry, "exe", span_of(real.text)));
	return has_bytes(entry, "program", span_slice(span_of(match), 0, COMM_LEN)) ||
	       strcmp(path_name(json_text_or(entry, "exe", "")), match) == 0 ||
	       json_text_is(entry, "unit", match) || json_text_is(entry, "hostname", match) ||
	       json_text_is(entry, "fingerprint", match);
}

static bool matches(const struct query *q, const json_t *entry)
{
	const char *time = json_text_or(entry, "time", "");

	return strcmp(time, q->since.text) >= 0 && strcmp(time, q->until.text) <= 0 &&
	       (!q->match || is_named(entry, q->match)) &&
	       (!q->incident || has_bytes(entry, "incident", span_of(q->incident)));
}

static struct phrase local_time(const json_t *entry, const char *key)
{
	struct phrase when = { "?" };
	struct tm local;
	uint64_t ns = 0;

	if (moment_parse(span_of(json_text(entry, key)), 0, &ns, ERR_IGNORED))
		strftime(when.text, sizeof when.text, "%F %T %Z",
			 localtime_r(&(time_t){ (time_t)(ns / SECOND) }, &local));
	return when;
}

static void add_remark(struct buf *remarks, const char *remark)
{
	if (remark)
		buf_printf(remarks, "%s%s", remarks->len > 0 ? ", " : "  (", remark);
}

/* The column that only a remote's listing has. */
static struct path host_column(bool is_remote, int width, const char *text)
{
	return is_remote ? path_format("%-*s  ", width, text) : path_format("%s", "");
}

static void say_bundle(const json_t *entry, bool is_remote)
{
	const bool has_memory = span_is(
		span_of(json_string_value(json_array_get(json_at(entry, "parts"), 0))), "memory");
	const char *core = json_text_or(entry, "core", "-");
	SCOPED(buf) remarks = { 0 };

	add_remark(&remarks, json_at(entry, "in_progress") ? "in progress" : NULL);
	add_remark(&remarks, json_at(entry, "damaged") ? "damaged" : NULL);
	add_remark(&remarks, json_is_true(json_at(entry, "pinned")) ? "pinned" : NULL);
	add_remark(&remarks, json_is_true(json_at(entry, "shipped")) ? "shipped" : NULL);
	add_remark(&remarks, json_text(entry, "trigger"));
	add_remark(&remarks, json_text(entry, "degraded"));
	add_remark(&remarks, json_text(entry, "incident"));
	say("%-23s  %-8.8s  %-8s  %7lu  %5lu  %-7s  %-9s  %9s  %s%s%s%s",
	    local_time(entry, "time").text, json_text_or(entry, "id", "?"),
	    json_text_or(entry, "kind", "-"), json_count_or(entry, "pid", 0),
	    json_count_or(entry, "uid", 0), json_text_or(entry, "signal", "-"),
	    has_memory || strcmp(core, "none") == 0 || !json_at(entry, "parts") ? core : "removed",
	    json_at(entry, "size_bytes") ? size_phrase(json_count_or(entry, "size_bytes", 0)).text
					 : "-",
	    host_column(is_remote, HOST_WIDTH, json_text_or(entry, "hostname", "?")).text,
	    json_text_or(entry, "program", "?"), buf_text(&remarks), remarks.len > 0 ? ")" : "");
}

static void say_group(const json_t *group, bool is_remote)
{
	say("%7lu  %4lu  %-23s  %-23s  %-18s  %-8.8s  %-7s  %s%s", json_count_or(group, "count", 0),
	    json_count_or(group, "bundles", 0), local_time(group, "first").text,
	    local_time(group, "last").text, json_text_or(group, "fingerprint", "?"),
	    json_text_or(group, "id", "-"), json_text_or(group, "signal", "-"),
	    host_column(is_remote, HOSTS_WIDTH,
			path_format("%lu", json_count_or(group, "hosts", 0)).text)
		    .text,
	    json_text_or(group, "program", "?"));
}

static void say_table(const json_t *rows, bool is_grouped, bool is_remote)
{
	if (is_grouped)
		say("%7s  %4s  %-23s  %-23s  %-18s  %-8s  %-7s  %s%s", "COUNT", "KEPT", "FIRST",
		    "LAST", "FINGERPRINT", "BEST", "SIGNAL",
		    host_column(is_remote, HOSTS_WIDTH, "HOSTS").text, "PROGRAM");
	else
		say("%-23s  %-8s  %-8s  %7s  %5s  %-7s  %-9s  %9s  %s%s", "TIME", "ID", "KIND",
		    "PID", "UID", "SIGNAL", "CORE", "SIZE",
		    host_column(is_remote, HOST_WIDTH, "HOST").text, "PROGRAM");
	JSON_EACH(row, rows)
		(is_grouped ? say_group : say_bundle)(row, is_remote);
}

/* For a remote, the catalog stays empty. */
static bool gather(const struct invocation *in, const struct query *q, struct catalog *catalog,
		   struct path *where, json_t **out, struct err *e)
{
	struct remote remote;
	uint64_t since_ns = 0;

	*where = in->home.store;
	if (!has_option(in, OPT_FROM))
		return catalog_open(catalog, &in->home, e) && catalog_list(catalog, out, e);
	if (!remote_locate(&remote, &in->home, option_text(in, OPT_FROM), e))
		return false;
	*where = remote_shown(&remote, "");
	ignore_result(moment_parse(span_of(q->since.text), 0, &since_ns, ERR_IGNORED));
	return remote_list(&remote, since_ns, out, e);
}

bool cmd_list(struct invocation *in, struct err *e)
{
	SCOPED(catalog) catalog = { 0 };
	struct query q;
	struct path where;
	json_auto_t *all = NULL;
	json_auto_t *matching = json_array();
	json_auto_t *shown = json_array();

	if (!parse_query(in, &q, e) || !gather(in, &q, &catalog, &where, &all, e))
		return false;
	JSON_EACH(entry, all)
		if (matches(&q, entry))
			json_array_append(matching, entry);
	/* The counts of deleted crashes have no times or incidents to filter by. */
	const bool is_filtered =
		q.incident || has_option(in, OPT_SINCE) || has_option(in, OPT_UNTIL);
	json_auto_t *rows = has_option(in, OPT_GROUP)
				    ? catalog_group(&catalog, matching, !is_filtered)
				    : json_incref(matching);
	for (size_t i = json_array_size(rows); i-- > 0;)
		if (q.match && json_count_or(json_array_get(rows, i), "bundles", 1) == 0 &&
		    !is_named(json_array_get(rows, i), q.match))
			json_array_remove(rows, i);

	const size_t count = MIN(json_array_size(rows), q.newest),
		     first = json_array_size(rows) - count;
	for (size_t i = 0; i < count; i++)
		json_array_append(shown, json_array_get(rows, first + (has_option(in, OPT_REVERSE)
									       ? count - 1 - i
									       : i)));
	if (has_option(in, OPT_JSON))
		say_json(shown);
	else if (count > 0)
		say_table(shown, has_option(in, OPT_GROUP), has_option(in, OPT_FROM));
	else if (json_array_size(all) > 0)
		tell("no bundle matches");
	else
		tell("there are no bundles in %s", where.text);
	return true;
}
