#include "capture/survey/mask.h"

#include <ctype.h>

#define NAME_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"
#define ARGUMENT_MAX (4 * KIB)

static bool is_one_of(uint8_t byte, const char *set)
{
	return byte != 0 && strchr(set, byte);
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

static bool names_a_secret(struct span name)
{
	static const char *const words[] = { "pass",   "pwd",	  "secret", "token",   "key",
					     "auth",   "credent", "cookie", "session", "signature",
					     "bearer", "private", "salt",   "jwt",     "dsn" };
	char lower[128];
	span_copy(span_from(name, subtract_capped(name.len, sizeof lower - 1)), lower,
		  sizeof lower);
	for (char *at = lower; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	ARRAY_EACH(word, words)
		if (strstr(lower, *word))
			return true;
	return strcmp(lower, "sig") == 0 || strcmp(lower, "--pw") == 0 || strcmp(lower, "pw") == 0;
}

/* Credentials that their issuers make recognisable. */
static bool is_token(struct span word)
{
	static const char *const prefixes[] = {
		"ghp_",	       "gho_",	 "ghs_",  "ghu_", "ghr_",
		"github_pat_", "glpat-", "xox",	  "AKIA", "ASIA",
		"AIza",	       "ya29.",	 "sk-",	  "sk_",  "rk_",
		"hvs.",	       "npm_",	 "pypi-", "eyJ",  "AGE-SECRET-KEY-",
	};
	ARRAY_EACH(prefix, prefixes)
		if (word.len >= 16 && span_starts(word, *prefix))
			return true;
	return false;
}

/* Programs whose password follows a flag that does not say so. */
static const char *password_flag(struct span program)
{
	static const struct {
		const char *prefix, *flag;
	} programs[] = { { "mysql", "-p" },   { "mariadb", "-p" }, { "mongo", "-p" },
			 { "sshpass", "-p" }, { "docker", "-p" },  { "redis-", "-a" },
			 { "valkey-", "-a" }, { "ldap", "-w" },	   { "curl", "-u" } };
	ARRAY_EACH(known, programs)
		if (span_starts(program, known->prefix))
			return known->flag;
	return NULL;
}

struct masker {
	struct buf out;
	const char *password_flag;
	bool next_is_secret; /* the last argument was a flag that takes one */
};

/* Drops a value: a quoted string, all that is left, or one word. */
static void mask_value(struct masker *m, struct span *rest, bool takes_all, const char *ends)
{
	buf_add(&m->out, take_while(rest, " \t", true));
	m->next_is_secret = rest->len == 0 && takes_all;
	if (rest->len == 0)
		return;
	if (takes_all)
		*rest = (struct span){ 0 };
	while (rest->len > 0 && !is_one_of(rest->data[0], ends)) {
		const uint8_t first = rest->data[0];
		*rest = span_from(*rest, first == '\\' ? 2 : 1);
		if (is_one_of(first, "\"'"))
			span_cut(rest, (char)first);
	}
	buf_add_text(&m->out, MASK);
}

/* After "scheme://", or at the "user" of "user:password@host". A password may hold '/' or '@'. */
static bool mask_userinfo(struct masker *m, struct span *rest, bool in_url)
{
	struct span after = *rest;
	struct span info = take_while(&after, " \t\n", false);
	if (!span_has(info, "@"))
		return false;
	span_cut_last(&info, '@');
	struct span password = info;
	const struct span user = span_cut(&password, ':');
	const bool has_password = user.len < info.len;
	if (span_has(user, "/") || (!in_url && (!has_password || span_starts(password, "//"))))
		return false;
	if (has_password && !is_token(user))
		buf_printf(&m->out, "%.*s:", SPAN_ARG(user));
	buf_add_text(&m->out, MASK);
	*rest = span_from(*rest, info.len);
	return true;
}

static void mask_word(struct masker *m, struct span *rest, bool is_first)
{
	const struct span start = *rest;
	const struct span word = take_while(rest, NAME_BYTES, true);
	struct span from_word = start;
	if (span_starts(*rest, ":") && !names_a_secret(word) &&
	    mask_userinfo(m, &from_word, false)) {
		*rest = from_word;
		return;
	}
	if (m->password_flag && span_starts(word, m->password_flag)) {
		buf_add_text(&m->out, m->password_flag);
		*rest = span_from(start, strlen(m->password_flag));
		mask_value(m, rest, is_first, " \t\n");
		return;
	}
	m->password_flag = password_flag(word) ? password_flag(word) : m->password_flag;
	buf_add(&m->out, is_token(word) ? span_of(MASK) : word);
	if (span_skip(rest, "://")) {
		buf_add_text(&m->out, "://");
		mask_userinfo(m, rest, true);
		return;
	}
	const bool is_user = span_is(word, "--user") && span_has(*rest, ":");
	if (!names_a_secret(word) && !span_is(word, "Basic") && !is_user)
		return;
	buf_add(&m->out, take_while(rest, "\"'", true));
	const struct span separator = span_slice(*rest, 0, 1);
	if (span_only(separator, "=:")) {
		const bool is_header = span_starts(*rest, ": ");
		buf_add(&m->out, separator);
		*rest = span_from(*rest, 1);
		mask_value(m, rest, is_first && rest->len > 0, is_header ? "\n" : " \t\n&;");
	} else if ((rest->len == 0 || span_only(separator, " \t")) &&
		   (span_starts(word, "-") || span_is(word, "Bearer") || span_is(word, "Basic") ||
		    span_is(word, "requirepass") || span_is(word, "password"))) {
		mask_value(m, rest, is_first && rest->len == 0, " \t\n");
	}
}

static void mask_argument(struct masker *m, struct span argument)
{
	buf_truncate(&m->out, 0);
	if (TAKE(m->next_is_secret) && !span_starts(argument, "--")) {
		buf_add_text(&m->out, MASK);
		return;
	}
	if (span_has(argument, "PRIVATE KEY-----")) {
		buf_add_text(&m->out, MASK);
		return;
	}
	struct span rest = span_slice(argument, 0, ARGUMENT_MAX);
	/* The cut may have taken the '@' that would mark a password. */
	if (rest.len < argument.len)
		span_cut_last(&rest, ' ');
	while (rest.len > 0) {
		buf_add(&m->out, take_while(&rest, NAME_BYTES, false));
		if (rest.len > 0)
			mask_word(m, &rest, m->out.len == 0);
	}
	if (argument.len > ARGUMENT_MAX)
		buf_add_text(&m->out, "...");
}

struct texts mask_arguments(struct span cmdline, size_t limit, struct arena *arena)
{
	struct masker m = { 0 };
	struct texts arguments = { 0 };
	/* A program that rewrites its title pads it with NULs. */
	while (cmdline.len > 1 && span_is_zero(span_from(cmdline, cmdline.len - 2)))
		cmdline.len--;
	for (size_t i = 0; cmdline.len > 0 && i < limit && !m.out.failed; i++) {
		mask_argument(&m, span_cut(&cmdline, '\0'));
		LIST_PUSH(arena, &arguments, text_or(arena_string(arena, buf_span(&m.out)), ""));
	}
	buf_release(&m.out);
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
