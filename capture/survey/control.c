#include "capture/survey/control.h"

static json_t *parse_value(struct span text)
{
	uint64_t whole = 0, hundredths = 0;
	struct span fraction = text;
	const struct span digits = span_cut(&fraction, '.');
	if (span_is(text, "-1"))
		return json_string("max");
	if (span_to_u64(text, 10, &whole))
		return json_count(whole >= UINT64_C(1) << 62 ? UINT64_MAX : whole);
	if (fraction.len == 2 && span_to_u64(digits, 10, &whole) &&
	    span_to_u64(fraction, 10, &hundredths))
		return json_real(((double)whole * 100 + (double)hundredths) / 100);
	return json_bytes(text);
}

/* "rbytes=1 wbytes=2". */
static json_t *parse_pairs(struct span text, bool is_pressure)
{
	json_t *object = json_object();
	while (span_trim(text).len > 0) {
		struct span value = span_word(&text);
		const struct span key = span_cut(&value, '=');
		json_put_under(object,
			       is_pressure && span_is(key, "total") ? span_of("total_us") : key,
			       parse_value(value));
	}
	return object;
}

json_t *control_parse(const char *name, struct span text)
{
	text = span_trim(text);
	if (text.len == 0)
		return NULL;
	if (span_starts(span_of(name), "cpuset."))
		return json_bytes(text);
	if (!span_has(text, " "))
		return parse_value(text);
	json_t *object = json_object();
	if (strcmp(name, "cpu.max") == 0) {
		json_put(object, "quota_us", parse_value(span_word(&text)));
		json_put(object, "period_us", parse_value(span_word(&text)));
	}
	while (text.len > 0) {
		struct span line = span_cut(&text, '\n');
		if (span_has(line, "=")) {
			const struct span key = span_word(&line);
			json_put_under(
				object, key,
				parse_pairs(line, span_is(key, "some") || span_is(key, "full")));
		} else {
			const struct span value = span_cut_last(&line, ' ');
			json_put_under(object, span_trim(line), parse_value(value));
		}
	}
	return object;
}
