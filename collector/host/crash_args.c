#include "collector/host/crash_args.h"

#include <signal.h>

#define SPECIFIERS " crash P=%P I=%I u=%u g=%g s=%s d=%d F=%F"
/* The process chooses its name, so that comes last. */
#define NAME_SPECIFIER " e=%e"
/* The kernel silently truncates a longer core_pattern. */
enum { PATTERN_MAX = 127 };

/* The kernel turns each '/' of a name into '!', so a word that has one is not from a name. */
static bool begins_path(char *const *words)
{
	const bool is_option =
		strcmp(words[0], "--store") == 0 && words[1] && !strchr(words[1], '=');

	return strchr(words[is_option], '/');
}

/* The first word after the name that begins at `name`. */
static char *const *skip_name(char *const *name, bool has_pid)
{
	char *const *end = name + 1, *const *last_pid = NULL;

	for (; *end && !begins_path(end); end++)
		if (span_starts(span_of(*end), "P="))
			last_pid = end;
	/* Every pattern has a P. If that is still to come, any that the name has are before it. */
	for (char *const *later = end; *later; later++)
		has_pid = has_pid || span_starts(span_of(*later), "P=");
	return !has_pid && last_pid ? last_pid : end;
}

bool crash_args_rejoin(char *const *words, struct strings *out, struct err *e)
{
	bool has_pid = false;

	while (*words) {
		const struct span first = span_of(*words);
		char *const *end = span_starts(first, "e=") ? skip_name(words, has_pid) : words + 1;
		SCOPED(buf) word = { 0 };

		has_pid = has_pid || span_starts(first, "P=");
		buf_add(&word, first);
		while (++words < end)
			buf_printf(&word, " %s", *words);
		if (!buf_check(&word, e) || !strings_add(out, buf_span(&word), e))
			return false;
	}
	return VEC_PUSH(out, e, NULL);
}

static const char *value_of(const struct strings *words, const char *key)
{
	VEC_EACH(word, words) {
		struct span rest = span_of(*word);
		if (span_is(span_cut(&rest, '='), key) && rest.len > 0)
			return (const char *)rest.data;
	}
	return NULL;
}

static bool number_of(const struct strings *words, const char *key, uint64_t max, uint64_t *out,
		      struct err *e)
{
	const char *text = value_of(words, key);

	return !text || (span_to_u64(span_of(text), 10, out) && *out <= max) ||
	       err_set(e, ERR_USAGE, "%s=%s is not a number that the kernel would give", key, text);
}

bool crash_args_parse(const struct strings *words, struct crash_args *out, struct err *e)
{
	uint64_t pid = 0, tid = 0, uid = 0, gid = 0, signal = 0, mode = 0, pidfd = 0;

	if (!number_of(words, "P", INT32_MAX, &pid, e) ||
	    !number_of(words, "I", INT32_MAX, &tid, e) ||
	    !number_of(words, "u", UINT32_MAX, &uid, e) ||
	    !number_of(words, "g", UINT32_MAX, &gid, e) ||
	    !number_of(words, "s", NSIG - 1, &signal, e) || !number_of(words, "d", 2, &mode, e) ||
	    !number_of(words, "F", INT32_MAX, &pidfd, e))
		return false;
	if (pid == 0)
		return err_set(e, ERR_USAGE,
			       "crash is for the kernel to run, with P=PID and more; see 'inquest "
			       "install', or 'inquest import' for a core that you have");
	*out = (struct crash_args){
		.pid = (pid_t)pid,
		.tid = (pid_t)(tid ? tid : pid),
		.has_ids = value_of(words, "u") && value_of(words, "g"),
		.uid = (uid_t)uid,
		.gid = (gid_t)gid,
		.signal = (int)signal,
		.is_for_root_only = mode != 1,
		.pidfd = (int)pidfd,
		.thread_name = value_of(words, "e"),
		.home = value_of(words, "home"),
		.store = value_of(words, "store"),
	};
	return true;
}

static bool check_word(const char *path, struct err *e)
{
	return !strpbrk(path, " \t\n\r\v\f%") || err_set(e, ERR_USAGE,
							 "the kernel would misread the path '%s'; "
							 "use one without white space or '%%'",
							 path);
}

bool pattern_format(const char *program, const struct home *h, struct path *out, struct err *e)
{
	const bool names_store =
		h->store_is_chosen && strcmp(h->store.text, home_file(h, "store").text) != 0;

	if (!check_word(program, e) || !check_word(h->config.text, e) ||
	    !check_word(h->store.text, e))
		return false;
	const struct path pattern = path_format(
		"|%s%s%s%s%s%s%s", program, SPECIFIERS, h->config_is_chosen ? " home=" : "",
		h->config_is_chosen ? h->config.text : "", names_store ? " store=" : "",
		names_store ? h->store.text : "", NAME_SPECIFIER);
	if (!*pattern.text || strlen(pattern.text) > PATTERN_MAX)
		return err_set(e, ERR_USAGE,
			       "the kernel keeps only %d bytes of '%s'; use shorter paths",
			       PATTERN_MAX, pattern.text);
	*out = pattern;
	return true;
}

bool pattern_split(struct span pattern, struct path *program, struct strings *words)
{
	if (!span_skip(&pattern, "|"))
		return false;
	span_copy(span_word(&pattern), program->text, sizeof program->text);
	if (!span_is(span_word(&pattern), "crash") || !span_has(pattern, " P=%P"))
		return false;
	for (struct span word = span_word(&pattern); word.len > 0; word = span_word(&pattern))
		if (!span_has(word, "%"))
			ignore_result(strings_add(words, word, ERR_IGNORED));
	return true;
}
