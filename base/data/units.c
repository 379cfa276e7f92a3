#include "base/data/units.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>

#define MILLION UINT64_C(1000000)

struct unit {
	const char *spellings; /* the usual one first */
	uint64_t scale;
};

static const struct unit size_units[] = {
	{ "T TiB TB Ti", TIB }, { "G GiB GB Gi", GIB }, { "M MiB MB Mi", MIB },
	{ "K KiB KB Ki", KIB }, { "B byte bytes", 1 },	{ 0 },
};

static const struct unit time_units[] = {
	{ "y year years", 365 * DAY },
	{ "mo month months", 30 * DAY },
	{ "w week weeks", 7 * DAY },
	{ "d day days", DAY },
	{ "h hr hrs hour hours", HOUR },
	{ "m min mins minute minutes", MINUTE },
	{ "s sec secs second seconds", SECOND },
	{ "ms msec", MILLISECOND },
	{ "us usec", 1000 },
	{ 0 },
};

static bool is_one_of(struct span word, const char *spellings)
{
	for (struct span rest = span_of(spellings); rest.len > 0;) {
		const struct span spelling = span_word(&rest);
		if (spelling.len == word.len && strncasecmp((const char *)spelling.data,
							    (const char *)word.data, word.len) == 0)
			return true;
	}
	return false;
}

static bool is_unlimited(struct span text)
{
	return is_one_of(text, "max unlimited infinity forever");
}

static struct span take_while(struct span *rest, const char *allowed)
{
	size_t n = 0;
	while (span_only(span_slice(*rest, n, 1), allowed))
		n++;
	const struct span taken = span_slice(*rest, 0, n);
	*rest = span_trim(span_from(*rest, n));
	return taken;
}

/* A decimal number, perhaps with a fraction, times `scale`. */
static bool scaled(struct span number, uint64_t scale, uint64_t *out)
{
	const struct span whole = span_cut(&number, '.');
	uint64_t value = 0;
	if (((whole.len > 0 || number.len == 0) && !span_to_u64(whole, 10, &value)) ||
	    (number.len > 0 && !span_only(number, "0123456789")))
		return false;
	__uint128_t fraction = 0;
	uint64_t divisor = 1;
	for (size_t i = 0; i < MIN(number.len, 18); i++, divisor *= 10)
		fraction = fraction * 10 + (number.data[i] & 0x0fU);
	const __uint128_t total = (__uint128_t)value * scale + fraction * scale / divisor;
	if (total > INT64_MAX)
		return false;
	*out = (uint64_t)total;
	return true;
}

static bool take_quantity(struct span *rest, const struct unit *units, uint64_t *out)
{
	const struct span number = take_while(rest, "0123456789.");
	const struct span word =
		take_while(rest, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
	for (const struct unit *u = units; u->spellings; u++)
		if (is_one_of(word, u->spellings))
			return scaled(number, u->scale, out);
	return false;
}

bool amount_parse(struct span text, struct amount *out, struct err *e)
{
	struct span rest = span_trim(text);
	struct amount a = { .value = UNLIMITED, .is_share = span_chop(&rest, "%") };
	bool valid = true;
	if (a.is_share)
		valid = scaled(span_trim(rest), MILLION / 100, &a.value) && a.value <= MILLION;
	else if (span_only(rest, "0123456789"))
		valid = scaled(rest, 1, &a.value);
	else if (!is_unlimited(rest))
		valid = take_quantity(&rest, size_units, &a.value) && rest.len == 0;
	if (!valid)
		return err_set(e, ERR_USAGE, "'%.*s' is not a size; write it like 512M, 2G or 10%%",
			       SPAN_ARG_SHORT(text));
	*out = a;
	return true;
}

uint64_t amount_of(struct amount a, uint64_t total_bytes)
{
	return a.is_share ? (uint64_t)((__uint128_t)total_bytes * a.value / MILLION) : a.value;
}

bool duration_parse(struct span text, uint64_t *out_ns, struct err *e)
{
	struct span rest = span_trim(text);
	if (span_is(rest, "0") || is_unlimited(rest)) {
		*out_ns = span_is(rest, "0") ? 0 : UNLIMITED;
		return true;
	}
	if (span_only(rest, "0123456789."))
		return err_set(e, ERR_USAGE, "'%.*s' needs a unit: ms, s, m, h or d, as in %.*ss",
			       SPAN_ARG_SHORT(rest), SPAN_ARG_SHORT(rest));
	uint64_t total = 0;
	do {
		uint64_t term = 0;
		if (!take_quantity(&rest, time_units, &term) || (total += term) > INT64_MAX)
			return err_set(
				e, ERR_USAGE,
				"'%.*s' is not a duration; write it like 500ms, 90s, 1h30m or 90d",
				SPAN_ARG_SHORT(text));
	} while (rest.len > 0);
	*out_ns = total;
	return true;
}

/* Parses what may follow the date and time in `tm`: a fraction of a second, then a zone. */
static bool finish_moment(struct tm *tm, struct span rest, uint64_t *out_ns)
{
	uint64_t fraction_ns = 0;
	if (span_starts(rest, ".") &&
	    !scaled(take_while(&rest, "0123456789."), SECOND, &fraction_ns))
		return false;
	char zone[16];
	struct tm offset = { 0 };
	if (!span_copy(span_trim(rest), zone, sizeof zone))
		return false;
	tzset();
	const bool is_summer = strcmp(zone, tzname[0]) != 0 && strcmp(zone, tzname[1]) == 0;
	const bool is_local = !zone[0] || is_summer || strcmp(zone, tzname[0]) == 0;
	if (!is_local && strcasecmp(zone, "UTC") != 0) {
		const char *end = strptime(zone, "%z", &offset);
		if (!end || *end)
			return false;
	}
	const int month = tm->tm_mon;
	const bool may_wrap = tm->tm_mday == 0; /* yesterday, on the first */
	tm->tm_isdst = zone[0] ? is_summer : -1;
	const time_t seconds = is_local ? mktime(tm) : timegm(tm) - offset.tm_gmtoff;
	if (seconds < 0 || (tm->tm_mon != month && !may_wrap) ||
	    (uint64_t)seconds > INT64_MAX / SECOND)
		return false;
	*out_ns = (uint64_t)seconds * SECOND + fraction_ns;
	return true;
}

static bool parse_calendar(const char *text, uint64_t now_ns, uint64_t *out_ns)
{
	static const struct {
		const char *text;
		bool lacks_date; /* the date is then `days_ago` before today */
		int days_ago;
	} formats[] = {
		{ "%Y-%m-%dT%H:%M:%S" },  { "%Y-%m-%d %H:%M:%S" }, { "%Y-%m-%dT%H:%M" },
		{ "%Y-%m-%d %H:%M" },	  { "%Y-%m-%d" },	   { "%Y%m%dT%H%M%S" },
		{ "%H:%M:%S", true },	  { "%H:%M", true },	   { "today", true },
		{ "yesterday", true, 1 },
	};
	const time_t now = (time_t)(now_ns / SECOND);
	ARRAY_EACH(format, formats) {
		struct tm tm = { 0 };
		if (format->lacks_date)
			localtime_r(&now, &tm);
		tm.tm_hour = tm.tm_min = tm.tm_sec = 0;
		tm.tm_mday -= format->days_ago;
		const char *rest = strptime(text, format->text, &tm);
		if (rest && finish_moment(&tm, span_of(rest), out_ns))
			return true;
	}
	return false;
}

bool moment_parse(struct span text, uint64_t now_ns, uint64_t *out_ns, struct err *e)
{
	char copy[64];
	struct span rest = span_trim(text);
	if (span_copy(rest, copy, sizeof copy) && parse_calendar(copy, now_ns, out_ns))
		return true;
	uint64_t ago_ns = 0;
	span_skip(&rest, "-");
	span_chop(&rest, "ago");
	if (!span_is(rest, "now") && !duration_parse(rest, &ago_ns, e))
		return err_set(e, ERR_USAGE,
			       "'%s' is not a time; write it like '2026-01-31 04:00', today or 2h",
			       copy);
	*out_ns = subtract_capped(now_ns, ago_ns);
	return true;
}

struct phrase phrase_format(const char *format, ...)
{
	struct phrase phrase;
	va_list args;

	va_start(args, format);
	vsnprintf(phrase.text, sizeof phrase.text, format, args);
	va_end(args);
	return phrase;
}

struct phrase size_phrase(uint64_t bytes)
{
	struct phrase p;
	const struct unit *u = size_units;
	while (u->scale > MAX(bytes, 1))
		u++;
	const double value = (double)bytes / (double)u->scale;
	if (u->scale == 1)
		snprintf(p.text, sizeof p.text, "%" PRIu64 " B", bytes);
	else
		snprintf(p.text, sizeof p.text, "%.*f %ciB", value < 10, value, u->spellings[0]);
	return p;
}

struct phrase duration_phrase(uint64_t ns)
{
	struct phrase p;
	if (ns >= DAY)
		snprintf(p.text, sizeof p.text, "%" PRIu64 "d%" PRIu64 "h", ns / DAY,
			 ns % DAY / HOUR);
	else if (ns >= HOUR)
		snprintf(p.text, sizeof p.text, "%" PRIu64 "h%" PRIu64 "m", ns / HOUR,
			 ns % HOUR / MINUTE);
	else if (ns >= MINUTE)
		snprintf(p.text, sizeof p.text, "%" PRIu64 "m%" PRIu64 "s", ns / MINUTE,
			 ns % MINUTE / SECOND);
	else if (ns >= SECOND - MILLISECOND)
		snprintf(p.text, sizeof p.text, "%.3gs", (double)ns / (double)SECOND);
	else
		snprintf(p.text, sizeof p.text, "%.3gms", (double)ns / (double)MILLISECOND);
	return p;
}

struct phrase moment_phrase(uint64_t ns)
{
	struct phrase p;
	struct tm tm;
	const time_t seconds = (time_t)(ns / SECOND);
	const size_t len = strftime(p.text, sizeof p.text, "%FT%T", gmtime_r(&seconds, &tm));
	snprintf(p.text + len, sizeof p.text - len, ".%09" PRIu64 "Z", ns % SECOND);
	return p;
}
