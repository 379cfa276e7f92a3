#include "collector/config/settings.h"

#include <grp.h>
#include <pwd.h>
#include <strings.h>

#include "base/data/text.h"
#include "base/sys/command.h"
#include "capture/events/tracing.h"
#include "collector/config/condition.h"
#include "collector/config/home.h"

#define KEY_FILE_MAX (1 * MIB)
enum { RATE_MAX = 5000 };

static const struct setting settings[SETTING_COUNT] = {
	[SET_FULL] = { "full", IN_READERS | IN_RULE, TYPE_KEYS, NULL },
	[SET_TRIAGE] = { "triage", IN_READERS | IN_RULE, TYPE_KEYS, NULL },
	[SET_ESCROW] = { "escrow", IN_READERS, TYPE_KEYS, NULL },
	[SET_FAIL_CLOSED] = { "fail-closed", IN_READERS | IN_RULE, TYPE_SWITCH, "no" },
	[SET_MAX_USE] = { "max-use", IN_STORE, TYPE_CAPACITY, "10%" },
	[SET_KEEP_FREE] = { "keep-free", IN_STORE, TYPE_AMOUNT, "1G" },
	[SET_KEEP] = { "keep", IN_STORE, TYPE_AGE, "90d" },
	[SET_KEEP_MEMORY] = { "keep-memory", IN_STORE, TYPE_AGE, "14d" },
	[SET_GROUP] = { "group", IN_STORE, TYPE_GROUP, NULL },
	[SET_SHIP_TO] = { "ship-to", IN_STORE, TYPE_REMOTE, NULL },
	[SET_DEDUPE] = { "dedupe", IN_STORE, TYPE_SWITCH, "no" },
	[SET_CORE] = { "core", IN_CAPTURE | IN_RULE | IN_WATCH, TYPE_CORE, "full" },
	[SET_STAGING] = { "staging", IN_CAPTURE | IN_RULE | IN_WATCH, TYPE_AMOUNT, "25%" },
	[SET_MAX_CORE] = { "max-core", IN_CAPTURE | IN_RULE | IN_WATCH, TYPE_SIZE, "32G" },
	[SET_MAX_PAUSE] = { "max-pause", IN_CAPTURE | IN_RULE | IN_WATCH, TYPE_LIMIT, "5s" },
	[SET_MAX_HOLD] = { "max-hold", IN_CAPTURE | IN_RULE, TYPE_LIMIT, "2m" },
	[SET_EARLY_RELEASE] = { "early-release", IN_CAPTURE | IN_RULE, TYPE_RELEASE, "auto" },
	[SET_IGNORE_CORE_LIMIT] = { "ignore-core-limit", IN_CAPTURE | IN_RULE, TYPE_SWITCH, "no" },
	[SET_HIDE_ARGUMENTS] = { "hide-arguments", IN_CAPTURE | IN_RULE, TYPE_SWITCH, "no" },
	[SET_ATTACH] = { "attach", IN_CAPTURE | IN_RULE, TYPE_COMMANDS, NULL },
	[SET_ON_CAPTURE] = { "on-capture", IN_STORE | IN_CAPTURE | IN_RULE | IN_WATCH, TYPE_COMMAND,
			     NULL },
	[SET_JOURNAL] = { "journal", IN_CAPTURE | IN_RULE, TYPE_SWITCH, "yes" },
	[SET_METRICS_FILE] = { "metrics-file", IN_STORE | IN_CAPTURE, TYPE_PATH, NULL },
	[SET_SAMPLE_EVERY] = { "sample-every", IN_RECORDER, TYPE_LIMIT, "1s" },
	[SET_HISTORY] = { "history", IN_RECORDER, TYPE_LIMIT, "10m" },
	[SET_WHEN] = { "when", IN_WATCH, TYPE_CONDITIONS, NULL },
	[SET_COOLDOWN] = { "cooldown", IN_WATCH, TYPE_DURATION, "5m" },
	[SET_MAX_PER_HOUR] = { "max-per-hour", IN_WATCH, TYPE_COUNT, "12" },
	[SET_FOR] = { "for", IN_WATCH, TYPE_DURATION, "1s" },
	[SET_FORK] = { "fork", IN_WATCH, TYPE_SWITCH, "no" },
	[SET_LOW_PAUSE] = { "low-pause", IN_WATCH, TYPE_SWITCH, "no" },
	[SET_PROFILE] = { "profile", IN_WATCH, TYPE_SWITCH, "no" },
	[SET_PROFILE_RATE] = { "profile-rate", IN_WATCH, TYPE_RATE, "99" },
	[SET_TRACE] = { "trace", IN_WATCH, TYPE_TRACE, NULL },
	[SET_PROBE] = { "probe", IN_WATCH, TYPE_PATTERNS, NULL },
	[SET_NAME] = { "name", IN_WATCH, TYPE_PATTERNS, NULL },
	[SET_PID] = { "pid", IN_WATCH, TYPE_PIDS, NULL },
	[SET_UNIT] = { "unit", IN_RULE | IN_WATCH, TYPE_WORDS, NULL },
	[SET_EXE] = { "exe", IN_RULE, TYPE_PATHS, NULL },
	[SET_CGROUP] = { "cgroup", IN_RULE | IN_WATCH, TYPE_PATTERNS, NULL },
	[SET_UID] = { "uid", IN_RULE, TYPE_USERS, NULL },
	[SET_CONTAINER] = { "container", IN_RULE | IN_WATCH, TYPE_WORDS, NULL },
};

const struct setting *setting_of(enum setting_id id)
{
	return &settings[id];
}

void section_release(struct section *s)
{
	ARRAY_EACH(value, s->values) {
		strings_release(&value->texts);
		recipients_release(&value->keys);
	}
	free(s->name);
	*s = (struct section){ 0 };
}

static bool add_keys(struct recipients *keys, const char *text, const char *folder, struct err *e)
{
	SCOPED(buf) file = { 0 };
	const struct path path = folder && text[0] != '/' ? path_format("%s/%s", folder, text)
							  : path_format("%s", text);
	struct stat st = { 0 };
	const bool exists = stat(path.text, &st) == 0;
	if (recipient_is_literal(span_of(text)) && !exists)
		return recipients_add_line(keys, span_of(text), e);
	/* The crash handler would wait for ever on a pipe. */
	if (folder && exists && !S_ISREG(st.st_mode))
		return err_set(e, ERR_USAGE, "%s is not a regular file", path.text);
	if (!home_read_guarded(path.text, KEY_FILE_MAX, &file, e)) {
		if (e->code == ENOENT)
			return err_set(e, ERR_USAGE,
				       "%s is neither a public key (age1... or ssh-ed25519 ...) "
				       "nor a file",
				       path.text);
		e->code = ERR_USAGE;
		return false;
	}
	const size_t first = keys->len;
	if (!recipients_add_file(keys, buf_span(&file), e))
		return err_about(e, "%s", path.text);
	for (struct recipient *key = keys->items + first; key < keys->items + keys->len; key++)
		if (!*key->name && S_ISREG(st.st_mode))
			span_copy(span_of(path_name(path.text)), key->name, sizeof key->name);
	return true;
}

/* Gives the place of `text` among the words. */
static bool choose(const char *text, const char *const *words, size_t count, uint64_t *out,
		   struct err *e)
{
	struct suggestion nearest = { .typed = text };
	for (size_t i = 0; i < count; i++) {
		if (strcasecmp(text, words[i]) == 0) {
			*out = i;
			return true;
		}
		suggestion_offer(&nearest, words[i]);
	}
	return err_set(e, ERR_USAGE, "'%s' is not one of its values; did you mean '%s'?", text,
		       nearest.best);
}

static bool parse_id(const char *text, enum value_type type, uint64_t *out, struct err *e)
{
	if (span_to_u64(span_of(text), 10, out) && *out < UINT32_MAX)
		return true;
	const struct group *group = type == TYPE_GROUP ? getgrnam(text) : NULL;
	const struct passwd *user = type == TYPE_USERS ? getpwnam(text) : NULL;
	if (!group && !user)
		return err_set(e, ERR_USAGE, "there is no %s '%s'",
			       type == TYPE_GROUP ? "group" : "user", text);
	*out = group ? group->gr_gid : user->pw_uid;
	return true;
}

/* Other tools read "0" as no limit, and "10" as a share. Here either would empty the store. */
static bool parse_capacity(struct span text, struct amount *out, struct err *e)
{
	return amount_parse(text, out, e) &&
	       (!span_only(text, "0123456789") || out->value >= 4 * KIB ||
		err_set(e, ERR_USAGE,
			"%lu bytes would keep nothing; give it a unit or %%, or for no limit say "
			"max",
			out->value));
}

/* Refuses what other tools read differently: "0" as no limit, and "3M" as three months. */
static bool parse_age(struct span text, uint64_t *out_ns, struct err *e)
{
	struct span number = text;

	if (span_is(text, "0"))
		return err_set(
			e, ERR_USAGE,
			"0 would delete at once; say 0s if you mean that, or max for no limit");
	if (span_chop(&number, "M") && span_only(number, "0123456789. "))
		return err_set(
			e, ERR_USAGE,
			"M could be minutes or months; write it like 90d, '3 months' or 30min");
	return duration_parse(text, out_ns, e);
}

/* A pattern that can never match would quietly give its process the default readers. */
static bool check_pattern(enum value_type type, struct span text, struct err *e)
{
	if (type == TYPE_PATHS ? span_has(text, " /") || span_has(text, ",/")
			       : span_has(text, " ") || span_has(text, ","))
		return err_set(e, ERR_USAGE, "it takes one pattern; repeat it for more");
	return type != TYPE_PATHS || span_starts(text, "/") || span_starts(text, "*") ||
	       err_set(e, ERR_USAGE, "it matches the whole path, so begin it with / or */");
}

static bool parse_value(enum value_type type, const char *text, struct amount *out, struct err *e)
{
	static const char *const levels[] = {
		[CORE_NONE] = "none", [CORE_STACKS] = "stacks", [CORE_FULL] = "full"
	};
	static const char *const releases[] = {
		[RELEASE_NEVER] = "never", [RELEASE_AUTO] = "auto", [RELEASE_ALWAYS] = "always"
	};
	static const char *const switches[] = {
		"no", "yes", "off", "on", "false", "true", "0", "1"
	};
	switch (type) {
	case TYPE_AMOUNT:
	case TYPE_SIZE:
		return amount_parse(span_of(text), out, e) &&
		       (type == TYPE_AMOUNT || !out->is_share ||
			err_set(e, ERR_USAGE, "it takes a size such as 32G, not a percentage"));
	case TYPE_CAPACITY:
		return parse_capacity(span_of(text), out, e);
	case TYPE_AGE:
		return parse_age(span_of(text), &out->value, e);
	case TYPE_WORDS:
	case TYPE_PATHS:
		return check_pattern(type, span_of(text), e);
	case TYPE_DURATION:
	case TYPE_LIMIT:
		return duration_parse(span_of(text), &out->value, e) &&
		       (type == TYPE_DURATION || out->value > 0 ||
			err_set(e, ERR_USAGE,
				"nothing can be done in no time; for no limit, say max"));
	case TYPE_SWITCH:
		return choose(text, switches, ARRAY_LEN(switches), &out->value, e) &&
		       (out->value %= 2, true);
	case TYPE_CORE:
		return choose(text, levels, ARRAY_LEN(levels), &out->value, e);
	case TYPE_RELEASE:
		return choose(text, releases, ARRAY_LEN(releases), &out->value, e);
	case TYPE_COUNT:
	case TYPE_PIDS:
		return (span_to_u64(span_of(text), 10, &out->value) && out->value > 0 &&
			out->value <= INT32_MAX) ||
		       err_set(e, ERR_USAGE, "'%s' is not a number above 0", text);
	case TYPE_RATE:
		return (span_to_u64(span_of(text), 10, &out->value) && out->value > 0 &&
			out->value <= RATE_MAX) ||
		       err_set(e, ERR_USAGE, "it takes samples a second, from 1 to %d", RATE_MAX);
	case TYPE_TRACE:
		return trace_kinds_parse(text, &out->value, e);
	case TYPE_PATH:
		return text[0] == '/' ||
		       err_set(e, ERR_USAGE, "it takes a path that begins with /");
	case TYPE_REMOTE:
		return text[0] == '/' || strchr(text, ':') ||
		       err_set(e, ERR_USAGE,
			       "it takes an rclone remote such as s3:bucket/folder, or a path that "
			       "begins with /");
	case TYPE_COMMAND:
	case TYPE_COMMANDS: {
		SCOPED(strings) words = { 0 };
		return command_split(text, &words, e);
	}
	case TYPE_CONDITIONS: {
		SCOPED(conditions) conditions = { 0 };
		return conditions_parse(&conditions, text, e);
	}
	case TYPE_GROUP:
	case TYPE_USERS:
		return parse_id(text, type, &out->value, e);
	default:
		return true;
	}
}

bool section_set(struct section *s, enum setting_id id, const char *text, const char *folder,
		 struct err *e)
{
	struct value *v = &s->values[id];
	const enum value_type type = settings[id].type;
	if (!*text)
		return err_set(e, ERR_USAGE, "it needs a value");
	v->is_set = true;
	if (type == TYPE_KEYS)
		return add_keys(&v->keys, text, folder, e);
	if (type < TYPE_USERS)
		strings_release(&v->texts);
	v->amount = (struct amount){ 0 };
	if (!parse_value(type, text, &v->amount, e))
		return false;
	const bool is_id = type == TYPE_GROUP || type == TYPE_USERS;
	return strings_add(&v->texts,
			   span_of(is_id ? phrase_format("%lu", v->amount.value).text : text), e);
}
