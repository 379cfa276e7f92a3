#include "collector/config/condition.h"

#include <ctype.h>

#include "base/data/text.h"
#include "base/sys/io.h"

enum { CONDITIONS_MAX = 32, QUOTED_MAX = 70 };

void conditions_release(struct conditions *list)
{
	VEC_RELEASE(list);
}

static bool parse_metric(struct span name, struct condition *c, struct err *e)
{
	char typed[QUOTED_MAX + 1];
	span_copy(name, typed, sizeof typed);
	struct suggestion nearest = { .typed = typed };

	for (c->metric = 0; c->metric < METRIC_COUNT; c->metric++) {
		if (span_is(name, metric_of(c->metric)->name))
			return true;
		suggestion_offer(&nearest, metric_of(c->metric)->name);
	}
	return err_set(e, ERR_USAGE, "there is no metric '%s'; did you mean '%s'?", typed,
		       nearest.best);
}

static bool parse_threshold(struct span text, struct condition *c, struct err *e)
{
	const bool is_share = span_chop(&text, "%");
	struct amount bytes;
	uint64_t ns = 0;

	c->metric = c->metric == METRIC_MEMORY && is_share ? METRIC_MEMORY_SHARE : c->metric;
	const enum metric_unit unit = metric_of(c->metric)->unit;
	if (is_share != (unit == UNIT_PERCENT))
		return err_set(e, ERR_USAGE,
			       is_share ? "%s is not a percentage"
					: "%s is a percentage, such as 20%%",
			       metric_of(c->metric)->name);
	if ((unit == UNIT_BYTES && !amount_parse(text, &bytes, e)) ||
	    (unit == UNIT_SECONDS && !duration_parse(text, &ns, e)))
		return false;
	if (unit == UNIT_BYTES && span_only(text, "0123456789") && bytes.value > 1 &&
	    bytes.value <= 100)
		return err_set(e, ERR_USAGE, "that is a number of bytes; write %lu%% or %luM",
			       bytes.value, bytes.value);
	if (unit == UNIT_BYTES || unit == UNIT_SECONDS) {
		c->threshold =
			unit == UNIT_BYTES ? (double)bytes.value : (double)ns / (double)SECOND;
		return true;
	}
	char *end = NULL;
	text = span_trim(text);
	char number[QUOTED_MAX + 1];
	span_copy(text, number, sizeof number);
	c->threshold = strtod(number, &end);
	return (span_only(text, "0123456789.") && !*end) ||
	       err_set(e, ERR_USAGE, "'%s' is not a number", number);
}

static bool parse_one(struct span text, struct condition *c, struct err *e)
{
	*c = (struct condition){ .metric = METRIC_MEMORY };
	if (!span_copy(text, c->text, sizeof c->text))
		return err_set(e, ERR_USAGE, "a condition has at most %zu bytes",
			       sizeof c->text - 1);
	if (span_is(text, "oom-kill")) {
		c->kind = WHEN_OOM_KILL;
		return true;
	}
	if (span_skip(&text, "every ")) {
		c->kind = WHEN_EVERY;
		return duration_parse(span_trim(text), &c->duration_ns, e) &&
		       (c->duration_ns > 0 || err_set(e, ERR_USAGE, "it needs a time above 0"));
	}
	if (span_has(text, " and ") || span_has(text, "&"))
		return err_set(e, ERR_USAGE, "conditions can be joined only by 'or'");
	if (span_has(text, ">") == span_has(text, "<") || span_has(text, "="))
		return err_set(e, ERR_USAGE,
			       "write it as METRIC > VALUE [for DURATION], with > or <; as "
			       "oom-kill; or as every DURATION");
	c->kind = span_has(text, ">") ? WHEN_ABOVE : WHEN_BELOW;
	const bool has_duration = span_has(text, " for ");
	return parse_metric(span_trim(span_cut_at(&text, c->kind == WHEN_ABOVE ? ">" : "<")), c,
			    e) &&
	       parse_threshold(span_trim(span_cut_at(&text, " for ")), c, e) &&
	       (!has_duration || duration_parse(span_trim(text), &c->duration_ns, e));
}

bool conditions_parse(struct conditions *list, const char *line, struct err *e)
{
	SCOPED(buf) plain = { 0 };

	for (const char *at = line; *at; at++) {
		if (*at == ',')
			buf_add_text(&plain, " or ");
		else
			buf_add_byte(&plain,
				     (uint8_t)(*at == '\t' ? ' ' : tolower((unsigned char)*at)));
	}
	for (struct span rest = buf_span(&plain); rest.len > 0 && !plain.failed;) {
		struct condition c;
		if (!parse_one(span_trim(span_cut_at(&rest, " or ")), &c, e))
			return err_about(e, "'%s'", c.text);
		if (list->len == CONDITIONS_MAX)
			return err_set(e, ERR_USAGE, "a watch has at most %d conditions",
				       CONDITIONS_MAX);
		if (!VEC_PUSH(list, e, c))
			return false;
	}
	return buf_check(&plain, e);
}
