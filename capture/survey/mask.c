#include "capture/survey/mask.h"

#include "capture/survey/secret_words.h"

#define DIGITS "0123456789"
#define NAME_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" DIGITS "_.-"
#define SPACES " \t\r\n"
#define QUOTES "\"'`\\"
#define ARGUMENT_MAX (4 * KIB)
/* Masking takes time, for which a crashed process may be held. */
#define ALL_ARGUMENTS_MAX (1 * MIB)

/* How the next word is known to be a secret. */
struct announcement {
	struct secret_name name; /* of rank RANK_NONE if it is not */
	bool is_flag;
	bool takes_many; /* all the arguments up to the next flag, as --api-keys may */
};

struct masker {
	struct buf *out;
	const struct password_flag *password_flag; /* of the last program that was named */
	bool has_seen_name;			   /* so a later "value" is that name's */
	struct announcement next;		   /* what the last argument ended with */
};

static bool is_one_of(uint8_t byte, const char *set)
{
	return byte != 0 && strchr(set, byte);
}

static bool starts_with_one_of(struct span text, const char *set)
{
	return text.len > 0 && is_one_of(text.data[0], set);
}

static struct span take_while(struct span *rest, const char *set, bool inside)
{
	size_t len = 0;
	while (len < rest->len && is_one_of(rest->data[len], set) == inside)
		len++;
	const struct span taken = span_slice(*rest, 0, len);
	*rest = span_from(*rest, len);
	return taken;
}

/* The value that `text` begins with, if that is a simple one. */
static struct span first_value(struct span text)
{
	take_while(&text, SPACES QUOTES, true);
	return take_while(&text, SPACES QUOTES ",;&}", false);
}

static bool begins_with_port(struct span text)
{
	const struct span digits = take_while(&text, DIGITS, true);

	return digits.len > 0 && digits.len <= 5 &&
	       (text.len == 0 || starts_with_one_of(text, SPACES QUOTES "/,;?)"));
}

static void mask_rest(struct masker *m, struct span *rest)
{
	buf_add_text(m->out, MASK);
	*rest = (struct span){ 0 };
}

/* Whether `text` is the announced secret, and not another flag or a harmless value. */
static bool is_announced(const struct announcement *a, struct span text)
{
	if (a->name.rank == RANK_NONE || secret_name_allows(&a->name, first_value(text)))
		return false;
	if (!span_starts(text, "-"))
		return true;
	return a->is_flag && !a->name.is_switch &&
	       (a->name.rank == RANK_PASSWORD || !span_starts(text, "--"));
}

/* Masks what follows, unless it is harmless. If nothing follows, the next argument is meant. */
static void mask_announced(struct masker *m, struct announcement a, struct span *rest)
{
	buf_add(m->out, take_while(rest, SPACES, true));
	if (rest->len == 0)
		m->next = a;
	else if (is_announced(&a, *rest))
		mask_rest(m, rest);
}

/* Masks the value that `rest` begins with, after an '=' or a ':', unless it is harmless. */
static void mask_assigned(struct masker *m, const struct secret_name *name, struct span *rest)
{
	buf_add(m->out, take_while(rest, SPACES, true));
	if (rest->len == 0)
		m->next = (struct announcement){ .name = *name };
	else if (!secret_name_allows(name, first_value(*rest)))
		mask_rest(m, rest);
}

/* Masks the start of `rest`; or all of it, if that start may name a secret that goes on after it.
 */
static void mask_start(struct masker *m, struct span *rest, size_t len)
{
	const struct span start = span_slice(*rest, 0, len);
	struct span after_name = start;

	take_while(&after_name, SPACES "=:", false);
	*rest = after_name.len > 0 && secret_name_of(start).rank != RANK_NONE
			? (struct span){ 0 }
			: span_from(*rest, len);
	buf_add_text(m->out, MASK);
}

/*
 * After "scheme://", or at the "user" of "user:password@host". A password may hold '/' or '@', and
 * in a URL, where nothing else can be meant, a space.
 */
static bool mask_userinfo(struct masker *m, struct span *rest, bool in_url)
{
	if (!span_has(*rest, "@"))
		return false;
	struct span password = *rest;
	const struct span user = take_while(&password, SPACES ":/?=;&[\"'", false);
	const bool has_password = span_skip(&password, ":");
	struct span ahead = *rest;
	struct span info = has_password ? *rest : take_while(&ahead, SPACES QUOTES "/?", false);

	if (!in_url && span_starts(password, "//"))
		return false;
	if (has_password && (!in_url || begins_with_port(password)))
		info = span_cut(&ahead, ' ');
	if (!span_has(info, "@") || span_starts(span_cut_last(&info, '@'), "sha256:"))
		return false;
	if (has_password && user.len < info.len && !secret_is_token(user)) {
		buf_printf(m->out, "%.*s:", SPAN_ARG(user));
		*rest = password;
		info = span_from(info, user.len + 1);
	}
	mask_start(m, rest, info.len);
	return true;
}

/* Passes what may close a name, as in "name", a[name] or name[0]. */
static void pass_closers(struct span *rest)
{
	take_while(rest, QUOTES "]", true);
	while (span_starts(*rest, "[") && span_has(*rest, "]")) {
		span_cut(rest, ']');
		take_while(rest, QUOTES, true);
	}
}

/* Whether the word after `before` is a step of a path, and not a flag such as "/password". */
static bool is_in_path(struct span before)
{
	return before.len > 1 && span_ends(before, "/") && !span_ends(before, " /");
}

static bool is_in_url(struct span before)
{
	return span_has(span_cut_last(&before, ' '), "://");
}

/* Whether the ':' before `value` is that of "host:port", or parts two paths. */
static bool is_address(const struct secret_name *name, struct span before, struct span value)
{
	if (name->rank == RANK_PASSWORD)
		return is_in_path(before) && span_starts(value, "/");
	return is_in_path(before) || span_ends(before, "@") ||
	       (name->rank == RANK_HINT && (span_starts(value, "/") || begins_with_port(value)));
}

/* Whether a word that is no flag names what follows it: not so "auth-server" or "--mode=auth". */
static bool is_bare_name(const struct secret_name *name, struct span before)
{
	if (is_in_path(before))
		return false;
	return name->rank == RANK_PASSWORD ||
	       ((name->rank == RANK_SECRET || name->is_plural) && !span_ends(before, "="));
}

/* The name of a secret lies between `before` and `rest`. */
static void mask_after_name(struct masker *m, struct announcement a, struct span before,
			    struct span *rest)
{
	const bool needs_no_separator = a.is_flag || is_bare_name(&a.name, before);
	struct span value = *rest;

	pass_closers(&value);
	const bool is_spaced = take_while(&value, SPACES, true).len > 0;
	const bool assigns = span_skip(&value, "=") || span_skip(&value, "+=") ||
			     (span_ends(before, "<") && span_skip(&value, ">")) ||
			     (span_skip(&value, ":") && !is_address(&a.name, before, value));
	const struct span separator = span_slice(*rest, 0, rest->len - value.len);

	if (assigns) {
		buf_add(m->out, separator);
		*rest = value;
		mask_assigned(m, &a.name, rest);
	} else if (span_has(separator, ":") || (!is_spaced && span_starts(value, "/"))) {
		return;
	} else if (is_spaced || value.len == 0) {
		if (!needs_no_separator)
			return;
		buf_add(m->out, separator);
		*rest = value;
		mask_announced(m, a, rest);
	} else if (span_starts(value, "%") || a.is_flag ||
		   (needs_no_separator &&
		    (a.name.rank == RANK_PASSWORD || span_starts(value, "(")))) {
		/* The value is escaped, or in a notation that we do not know. */
		mask_rest(m, rest);
	}
}

static bool mask_password_flag(struct masker *m, struct span word, struct span *rest)
{
	const size_t flag_len = password_flag_length(m->password_flag, word);
	struct span value = span_from(*rest, flag_len);

	if (flag_len == 0)
		return false;
	buf_add(m->out, span_slice(word, 0, flag_len));
	if (value.len == 0 || starts_with_one_of(value, SPACES))
		mask_announced(m,
			       (struct announcement){ .name.rank = RANK_SECRET, .is_flag = true },
			       &value);
	else
		mask_rest(m, &value);
	*rest = value;
	return true;
}

static struct secret_name name_of(struct masker *m, struct span word)
{
	struct secret_name name = secret_name_of(word);

	if (m->has_seen_name && secret_is_value_key(word))
		name.rank = RANK_PASSWORD;
	m->has_seen_name = m->has_seen_name || name.rank >= RANK_SECRET || name.is_plural;
	return name;
}

/* `rest` begins with a word, and follows `before`. */
static void mask_word(struct masker *m, struct span before, struct span *rest)
{
	struct span after = *rest;
	const struct span word = take_while(&after, NAME_BYTES, true);
	struct announcement a = { .name = name_of(m, word), .is_flag = span_starts(word, "-") };

	a.takes_many = a.is_flag && a.name.is_plural;
	if (mask_password_flag(m, word, rest) ||
	    (span_starts(after, ":") && (a.name.rank == RANK_NONE || is_in_path(before)) &&
	     mask_userinfo(m, rest, false)))
		return;
	if (secret_is_token(word)) {
		mask_start(m, rest, word.len + take_while(&after, SPACES QUOTES, false).len);
		return;
	}
	const bool may_be_program = after.len == 0 || starts_with_one_of(after, SPACES QUOTES);
	const struct password_flag *flag = may_be_program ? password_flag_of(word) : NULL;

	m->password_flag = flag ? flag : m->password_flag;
	buf_add(m->out, word);
	*rest = after;
	if (span_skip(rest, "://")) {
		buf_add_text(m->out, "://");
		mask_userinfo(m, rest, true);
	} else if (secret_is_in_url(word, *rest) ||
		   (a.name.rank == RANK_PASSWORD && is_in_url(before) && span_starts(*rest, "/"))) {
		buf_add(m->out, span_slice(*rest, 0, 1));
		mask_rest(m, rest);
	} else if (a.name.rank != RANK_NONE) {
		mask_after_name(m, a, before, rest);
	}
}

static void mask_text(struct masker *m, struct span text)
{
	struct span kept = span_slice(text, 0, ARGUMENT_MAX);

	if (span_has(text, "PRIVATE KEY")) {
		buf_add_text(m->out, MASK);
		return;
	}
	/* The cut may have taken the '@' that would mark a password. */
	if (kept.len < text.len)
		span_cut_last(&kept, ' ');
	for (struct span rest = kept; rest.len > 0;) {
		buf_add(m->out, take_while(&rest, NAME_BYTES, false));
		if (rest.len > 0)
			mask_word(m, span_slice(kept, 0, kept.len - rest.len), &rest);
	}
	if (kept.len < text.len)
		buf_add_text(m->out, "...");
}

void mask_line(struct buf *out, struct span line)
{
	mask_text(&(struct masker){ .out = out }, line);
}

static void mask_argument(struct masker *m, struct span argument)
{
	const struct announcement announced = TAKE(m->next);
	const bool is_secret = is_announced(&announced, argument);

	if (is_secret && span_only(argument, "=:>")) {
		buf_add(m->out, argument);
		m->next = announced;
		return;
	}
	/* What we take for a secret may instead be a flag, or a word such as "Bearer". */
	mask_text(m, argument);
	if (!is_secret)
		return;
	buf_truncate(m->out, 0);
	buf_add_text(m->out, MASK);
	if (m->next.is_flag)
		return;
	m->next = announced.takes_many || secret_is_scheme(argument)
			  ? (struct announcement){ announced.name,
						   .takes_many = announced.takes_many }
			  : (struct announcement){ 0 };
}

struct texts mask_arguments(struct span cmdline, size_t limit, struct arena *arena)
{
	SCOPED(buf) masked = { 0 };
	struct masker m = { .out = &masked };
	struct texts arguments = { 0 };

	/* A program that rewrites its title pads it with NULs. */
	while (cmdline.len > 1 && span_is_zero(span_from(cmdline, cmdline.len - 2)))
		cmdline.len--;
	for (size_t i = 0, total = 0;
	     cmdline.len > 0 && i < limit && total < ALL_ARGUMENTS_MAX && !masked.failed; i++) {
		const struct span argument = span_cut(&cmdline, '\0');
		total += MIN(argument.len, ARGUMENT_MAX);
		buf_truncate(&masked, 0);
		mask_argument(&m, argument);
		LIST_PUSH(arena, &arguments, text_or(arena_string(arena, buf_span(&masked)), ""));
		/* A program's name announces nothing, even if it is "passwd". */
		if (i == 0 && !m.next.is_flag)
			m.next = (struct announcement){ 0 };
	}
	return arguments;
}

static bool is_harmless(struct span name)
{
	static const char *const names[] = {
		"GLIBC_TUNABLES",
		"GOGC",
		"GOMAXPROCS",
		"GOMEMLIMIT",
		"GOTRACEBACK",
		"HOME",
		"HOSTNAME",
		"INVOCATION_ID",
		"LANG",
		"LC_ALL",
		"LC_CTYPE",
		"LD_LIBRARY_PATH",
		"LD_PRELOAD",
		"LOGNAME",
		"MALLOC_ARENA_MAX",
		"OMP_NUM_THREADS",
		"PATH",
		"PWD",
		"RUST_BACKTRACE",
		"SHELL",
		"TERM",
		"TZ",
		"USER",
	};
	ARRAY_EACH(allowed, names)
		if (span_is(name, *allowed))
			return true;
	return false;
}

json_t *mask_environment(struct span environment, size_t limit)
{
	json_t *variables = environment.len > 0 ? json_object() : NULL;
	bool is_aligned = true;
	while (environment.len > 0 && json_object_size(variables) < limit) {
		const struct span entry = span_cut(&environment, '\0');
		struct span value = entry;
		const struct span name = span_cut(&value, '=');
		const bool is_variable =
			name.len < entry.len && name.len <= 128 && span_only(name, NAME_BYTES);
		/* After a title that was written over the area, what looks like a name is part of a
		 * value. */
		if (is_variable && is_aligned)
			json_put_under(variables, name,
				       is_harmless(name)
					       ? json_bytes(span_slice(value, 0, ARGUMENT_MAX))
					       : json_null());
		is_aligned = name.len < entry.len;
	}
	return variables;
}
