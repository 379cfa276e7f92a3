#include "analysis/diff.h"

#include "analysis/stack/frame_text.h"
#include "base/data/units.h"
#include "cli/commands.h"
#include "cli/reading/common.h"
#include "cli/terminal.h"

enum { ROWS_SHOWN = 8 };

static struct path amount_words(const json_t *entry, double amount)
{
	if (json_text_is(entry, "unit", "bytes"))
		return path_format("%s", size_phrase((uint64_t)amount).text);
	if (json_text_is(entry, "unit", "us"))
		return path_format("%s", duration_phrase((uint64_t)(amount * 1000)).text);
	return path_format(amount < 100 ? "%.3g" : "%.0f", amount);
}

static double change_of(const json_t *entry)
{
	const double change = json_number_value(json_at(entry, "after")) -
			      json_number_value(json_at(entry, "before"));

	return MAX(change, -change);
}

static void say_growth(const char *label, const json_t *entry)
{
	const double before = json_number_value(json_at(entry, "before")),
		     after = json_number_value(json_at(entry, "after"));
	const double rate = json_number_value(json_at(entry, "per_s"));
	const char sign = after > before ? '+' : '-';
	SCOPED(buf) text = { 0 };

	buf_printf(&text, "%s: %c%s", json_text_or(entry, "name", "?"), sign,
		   amount_words(entry, change_of(entry)).text);
	if (!json_text_is(entry, "group", "counter"))
		buf_printf(&text, ", from %s to %s", amount_words(entry, before).text,
			   amount_words(entry, after).text);
	if (json_at(entry, "per_s"))
		buf_printf(&text, " (%c%s a second)", sign,
			   amount_words(entry, MAX(rate, -rate)).text);
	say_row(label, "%s", buf_text(&text));
}

/* Where the entries have one unit, the largest changes come first. */
static void say_group(const json_t *diff, const char *group, const char *label, bool has_one_unit)
{
	json_auto_t *rest = json_array();

	JSON_EACH(entry, json_at(diff, "growth"))
		if (json_text_is(entry, "group", group))
			json_array_append(rest, entry);
	for (size_t shown = 0; json_array_size(rest) > 0 && (shown < ROWS_SHOWN || !has_one_unit);
	     shown++) {
		size_t most = 0;
		for (size_t i = 1; has_one_unit && i < json_array_size(rest); i++)
			most = change_of(json_array_get(rest, i)) >
					       change_of(json_array_get(rest, most))
				       ? i
				       : most;
		say_growth(shown == 0 ? label : "", json_array_get(rest, most));
		json_array_remove(rest, most);
	}
	if (json_array_size(rest) > 0)
		say_row("", "and %zu more in --json", json_array_size(rest));
}

static void say_side(const char *label, const json_t *side)
{
	say_row(label, "%.8s  %.19sZ  %s (pid %lu) on %s", json_text_or(side, "id", "?"),
		json_text_or(side, "time", "?"), json_text_or(side, "program", "?"),
		json_count_or(side, "pid", 0), json_text_or(side, "hostname", "?"));
}

static void say_diff(const json_t *diff)
{
	const json_t *unmoved = json_at(diff, "unmoved_threads");
	const json_t *binaries = json_at(diff, "binaries");

	say_side("Before", json_at(diff, "before"));
	say_side("After", json_at(diff, "after"));
	say_row("Process",
		json_is_true(json_at(diff, "same_process"))
			? "the same instance, %s later"
			: "another instance, %s later, so there are no rates",
		duration_phrase(json_count_or(diff, "elapsed_ns", 0)).text);
	say_group(diff, "total", "Totals", false);
	say_group(diff, "memory", "Memory", true);
	say_group(diff, "fds", "Fds", true);
	say_group(diff, "threads", "Threads", true);
	say_group(diff, "counter", "Counters", false);
	for (size_t i = 0; i < MIN(json_array_size(unmoved), ROWS_SHOWN); i++) {
		SCOPED(buf) who = { 0 };
		thread_text(&who, json_array_get(unmoved, i));
		say_row(i == 0 ? "Unmoved" : "", "thread %s, in %s", buf_text(&who),
			json_text_or(json_array_get(unmoved, i), "in", "?"));
	}
	if (json_array_size(unmoved) > ROWS_SHOWN)
		say_row("", "and %zu more in --json", json_array_size(unmoved) - ROWS_SHOWN);
	for (size_t i = 0; i < json_array_size(binaries); i++)
		say_row(i == 0 ? "Binaries" : "", "%s: %s",
			json_text_or(json_array_get(binaries, i), "change", "?"),
			json_text_or(json_array_get(binaries, i), "path", "?"));
	if (json_array_size(binaries) == 0)
		say_row("Binaries", "the same");
}

bool cmd_diff(struct invocation *in, struct err *e)
{
	SCOPED(reading) first = { 0 };
	SCOPED(reading) second = { 0 };
	json_auto_t *a = NULL;
	json_auto_t *b = NULL;

	if (!reading_begin(&first, in, operand(in, 0), e) ||
	    !reading_find(&second, in, operand(in, 1), e) || !reading_evidence(&first, &a, e))
		return false;
	second.keys = TAKE(first.keys); /* they may have come from a pipe */
	if (!reading_evidence(&second, &b, e))
		return false;
	json_auto_t *diff = diff_evidence(a, b);
	(has_option(in, OPT_JSON) ? say_json : say_diff)(diff);
	return true;
}
