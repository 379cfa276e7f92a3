#include "capture/workload/json_pick.h"

struct scanner {
	FILE *file;
	int token;	    /* the first byte that has not been dealt with, or EOF */
	struct span prefix; /* the path of the object that is being read; it ends in '/' */
	struct json_pick *picks;
	size_t count;
	struct arena *arena;
};

static void advance(struct scanner *s)
{
	do
		s->token = getc_unlocked(s->file);
	while (s->token == ' ' || s->token == '\t' || s->token == '\n' || s->token == '\r');
}

static bool pass_token(struct scanner *s, int token)
{
	if (s->token != token)
		return false;
	advance(s);
	return true;
}

/* Passes the string at the token. Copies what fits of it, in quotes, and returns that length. */
static size_t pass_string(struct scanner *s, char *into, size_t size)
{
	size_t len = 0;
	bool is_escaped = true; /* the first quote does not end the string */

	for (int byte = s->token; byte != EOF; byte = getc_unlocked(s->file)) {
		if (len < size)
			into[len++] = (char)byte;
		if (byte == '"' && !is_escaped)
			break;
		is_escaped = byte == '\\' && !is_escaped;
	}
	advance(s);
	return len;
}

/* NULL if the string is too long, has a NUL, or is not UTF-8. */
static json_t *take_string(struct scanner *s)
{
	char literal[4 * KIB];
	const size_t len = pass_string(s, literal, sizeof literal);

	return json_loadb(literal, len, JSON_DECODE_ANY, NULL);
}

/* Stops at the comma or bracket that follows the value. */
static void pass_value(struct scanner *s)
{
	for (size_t depth = 0; s->token != EOF && s->token != '\0';) {
		const bool closes = s->token == '}' || s->token == ']';
		if (depth == 0 && (closes || s->token == ','))
			return;
		if (s->token == '{' || s->token == '[')
			depth++;
		else if (closes)
			depth--;
		if (s->token == '"')
			pass_string(s, NULL, 0);
		else
			advance(s);
	}
}

static bool take_pick(struct scanner *s, struct json_pick *pick, struct err *e)
{
	json_auto_t *string = take_string(s);
	const char *text = json_string_value(string);

	if (!text)
		return err_set(e, EBADMSG, "%s is not a short line of text", pick->path);
	if (pick->text && strcmp(pick->text, text) != 0)
		return err_set(e, EBADMSG, "%s has two values", pick->path);
	pick->text = arena_string(s->arena, span_of(text));
	return pick->text || err_memory(e);
}

static bool refuse(const struct scanner *s, struct err *e)
{
	if (ferror(s->file))
		return err_errno(e, "it cannot be read");
	return err_set(e, EBADMSG, s->token == EOF ? "it is cut short" : "it is not a JSON object");
}

/* A value must be followed by a comma, or by the end of its object. */
static bool end_value(struct scanner *s, struct err *e)
{
	return pass_token(s, ',') || s->token == '}' || refuse(s, e);
}

/* Takes a member's value, or passes it; or enters it, if it is an object on the way to a pick. */
static bool scan_member(struct scanner *s, struct err *e)
{
	json_auto_t *key = take_string(s);

	if (!pass_token(s, ':'))
		return refuse(s, e);
	for (size_t i = 0; key && i < s->count; i++) {
		const struct span path = span_of(s->picks[i].path);
		struct span rest = span_from(path, s->prefix.len);
		if (!span_equal(span_slice(path, 0, s->prefix.len), s->prefix) ||
		    !span_is(span_cut(&rest, '/'), json_string_value(key)))
			continue;
		if (rest.len == 0 && s->token == '"')
			return take_pick(s, &s->picks[i], e) && end_value(s, e);
		if (rest.len > 0 && pass_token(s, '{')) {
			s->prefix = span_slice(path, 0, path.len - rest.len);
			return true;
		}
	}
	pass_value(s);
	return end_value(s, e);
}

static void leave_object(struct scanner *s)
{
	struct span outer = span_slice(s->prefix, 0, s->prefix.len - 1);

	s->prefix.len -= span_cut_last(&outer, '/').len + 1;
}

bool json_pick(FILE *file, struct json_pick *picks, size_t count, struct arena *arena,
	       struct err *e)
{
	struct scanner s = { .file = file, .picks = picks, .count = count, .arena = arena };

	advance(&s);
	if (!pass_token(&s, '{'))
		return refuse(&s, e);
	for (;;) {
		while (s.token == '"')
			if (!scan_member(&s, e))
				return false;
		if (!pass_token(&s, '}'))
			return refuse(&s, e);
		if (s.prefix.len == 0)
			return true;
		leave_object(&s);
		if (!end_value(&s, e))
			return false;
	}
}
