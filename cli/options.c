#include "cli/options.h"

#include "base/data/text.h"
#include "collector/audit.h"

static const struct option options[OPTION_COUNT] = {
	[OPT_OUTPUT] = { "-o", "--output", "FILE", "Write there; - is standard output", false },
	[OPT_READER] = { "-r", "--reader", "KEY|FILE",
			 "Who may read everything; in list, whose bundles", true },
	[OPT_TRIAGE_READER] = { NULL, "--triage-reader", "KEY|FILE", "Who may read all but memory",
				true },
	[OPT_CORE] = { NULL, "--core", "full|stacks|none", "How much memory to keep", false },
	[OPT_STAGING] = { NULL, "--staging", "SIZE", "Memory of ours for the copy; 0 streams",
			  false },
	[OPT_REQUIRE_CORE] = { NULL, "--require-core", NULL, "Fail unless the core is complete",
			       false },
	[OPT_REASON] = { NULL, "--reason", "TEXT", "Why, for the record", false },
	[OPT_INCIDENT] = { NULL, "--incident", "ID", "The incident that the bundles belong to",
			   false },
	[OPT_CGROUP] = { NULL, "--cgroup", "PATH", "Watch the cgroups that match", true },
	[OPT_PID] = { NULL, "--pid", "PID", "Watch that process, until it ends", false },
	[OPT_NAME] = { NULL, "--name", "NAME", "Watch each process of that name", true },
	[OPT_WHEN] = { NULL, "--when", "CONDITION", "Such as 'memory > 90% for 5s' or oom-kill",
		       true },
	[OPT_COUNT] = { NULL, "--count", "N", "End after that many captures", false },
	[OPT_COOLDOWN] = { NULL, "--cooldown", "DURATION", "Before a condition may fire again (5m)",
			   false },
	[OPT_MAX_PER_HOUR] = { NULL, "--max-per-hour", "N", "The most captures in an hour (12)",
			       false },
	[OPT_UNIT] = { NULL, "--unit", "UNIT", "Name it by its systemd unit", false },
	[OPT_CONTAINER] = { NULL, "--container", "ID", "Name it by its container", false },
	[OPT_TREE] = { NULL, "--tree", NULL, "Take all processes beneath it too, as one incident",
		       false },
	[OPT_ALL] = { NULL, "--all", NULL, "Take every process that matches, as one incident",
		      false },
	[OPT_ON_EXIT] = { NULL, "--on-exit", "crash|failure|never",
			  "Which exits are captured (crash)", false },
	[OPT_TIMEOUT] = { NULL, "--timeout", "DURATION",
			  "Then take a snapshot of it all, and end it", false },
	[OPT_FOR] = { NULL, "--for", "DURATION", "Sample counters that long first (1s; 0 for none)",
		      false },
	[OPT_FORK] = { NULL, "--fork", NULL, "Pause only to make a clone, and read that", false },
	[OPT_LOW_PAUSE] = { NULL, "--low-pause", NULL, "Pause for as short a time as is safe",
			    false },
	[OPT_MAX_PAUSE] = { NULL, "--max-pause", "DURATION",
			    "Let the process go after that long (5s)", false },
	[OPT_PROFILE] = { NULL, "--profile", NULL, "Sample its stacks during the interval", false },
	[OPT_PROFILE_RATE] = { NULL, "--profile-rate", "HZ", "That many times a second (99)",
			       false },
	[OPT_TRACE] = { NULL, "--trace", "LIST", "Of sched,syscalls,file,net,futex,marks", false },
	[OPT_PROBE] = { NULL, "--probe", "[LIBRARY:]SYMBOL", "Count and time a function's calls",
			true },
	[OPT_FOLDED] = { NULL, "--folded", NULL, "Print the profile, as folded stacks", false },
	[OPT_NATIVE] = { NULL, "--native", NULL, "Also print the frames of the runtime", false },
	[OPT_DATA] = { NULL, "--data", NULL,
		       "Include its last message and output, from the memory part", false },
	[OPT_EXE] = { NULL, "--exe", "FILE", "The executable, if it has moved", false },
	[OPT_SYSROOT] = { NULL, "--sysroot", "DIR", "Where the core's paths begin", false },
	[OPT_IDENTITY] = { "-i", "--identity", "FILE", "A private key; - is standard input", true },
	[OPT_TRUST] = { NULL, "--trust", "FILE", "Accept only the signers in it", true },
	[OPT_SALVAGE] = { NULL, "--salvage", NULL, "Use what is intact of a damaged bundle",
			  false },
	[OPT_DEBUG_DIR] = { NULL, "--debug-dir", "PATH",
			    "Take debug files from this file, folder or package", true },
	[OPT_CORE_ONLY] = { NULL, "--core-only", NULL, "Write only the core, to -o", false },
	[OPT_DEBUGGER] = { NULL, "--debugger", "PROGRAM", "gdb (the default) or lldb", false },
	[OPT_SCRATCH] = { NULL, "--scratch", "DIR", "Keep the plaintext there, not in memory",
			  false },
	[OPT_PARTS] = { NULL, "--parts", "LIST", "Some of memory,binaries,triage", false },
	[OPT_REDACT] = { NULL, "--redact", NULL,
			 "Leave out host names, arguments, environment and peers", false },
	[OPT_REMOVE] = { NULL, "--remove", "KEY|FILE", "The reader that is to open nothing", true },
	[OPT_MEMORY] = { NULL, "--memory", NULL, "Delete only the memory part", false },
	[OPT_PASSPHRASE] = { NULL, "--passphrase", NULL, "Protect the key with one", false },
	[OPT_SINCE] = { "-S", "--since", "TIME", "From then: 2026-12-25 04:00, yesterday, 2h",
			false },
	[OPT_UNTIL] = { "-U", "--until", "TIME", "Up to then", false },
	[OPT_NEWEST] = { "-n", NULL, "COUNT", "Only that many of the newest", false },
	[OPT_LAST] = { "-1", NULL, NULL, "Only the newest", false },
	[OPT_REVERSE] = { NULL, "--reverse", NULL, "The newest first", false },
	[OPT_GROUP] = { NULL, "--group", NULL, "One line for each distinct crash", false },
	[OPT_FROM] = { NULL, "--from", "REMOTE", "Look in that rclone remote, not the store",
		       false },
	[OPT_TO] = { NULL, "--to", "REMOTE", "That rclone remote, in place of ship-to", false },
	[OPT_DRY_RUN] = { NULL, "--dry-run", NULL, "Only say what would go", false },
	[OPT_SOCKET] = { NULL, "--socket", NULL, "Use the coredump socket of Linux 6.16", false },
	[OPT_UNTIL_REBOOT] = { NULL, "--until-reboot", NULL,
			       "Leave nothing that registers it at boot", false },
	[OPT_TEST] = { NULL, "--test", NULL, "Crash a child for real", false },
	[OPT_JSON] = { NULL, "--json", NULL, "Print JSON", false },
	[OPT_STORE] = { NULL, "--store", "DIR", "Use that store", false },
	[OPT_HELP] = { "-h", "--help", NULL, "Print this", false },
};

const struct option *option_of(enum option_id id)
{
	return &options[id];
}

const char *option_name(enum option_id id)
{
	return options[id].long_flag ? options[id].long_flag : options[id].flag;
}

void invocation_release(struct invocation *in)
{
	ARRAY_EACH(values, in->values)
		strings_release(values);
	strings_release(&in->operands);
	strings_release(&in->candidates);
}

/* A flag is never abbreviated, so that adding one cannot break a script. */
static bool find_option(const char *word, uint64_t allowed, enum option_id *out, const char **value,
			struct err *e)
{
	const bool is_long = word[1] == '-';
	const size_t len = is_long ? strcspn(word, "=") : 2;
	const struct span name = SPAN(word, len);
	struct suggestion nearest = { .typed = word };

	*value = word[len] ? word + len + is_long : NULL;
	for (enum option_id id = 0; id < OPTION_COUNT; id++) {
		const char *flag = is_long ? options[id].long_flag : options[id].flag;
		if (!(allowed >> id & 1))
			continue;
		*out = id;
		if (flag && span_is(name, flag))
			return true;
		suggestion_offer(&nearest, option_name(id));
	}
	const bool is_near = nearest.distance <= strlen(word) / 3;
	return err_set(e, ERR_USAGE, "it has no option %.*s%s%s%s",
		       (int)(is_long ? len : strlen(word)), word,
		       is_near ? "; did you mean " : "; --help gives its form and options",
		       is_near ? nearest.best : "", is_near ? "?" : "");
}

static bool parse_option(struct invocation *in, char *const **words, uint64_t allowed,
			 struct err *e)
{
	enum option_id id = 0;
	const char *value = NULL;

	if (!find_option(**words, allowed, &id, &value, e))
		return false;
	if (!options[id].value && value)
		return err_set(e, ERR_USAGE, "%s takes no value", option_name(id));
	if (options[id].value && !value && (*words)[1])
		value = *++*words;
	if (options[id].value && (!value || !*value))
		return err_set(e, ERR_USAGE, "%s needs a value: %s", option_name(id),
			       options[id].value);
	if (options[id].value && !options[id].may_repeat && has_option(in, id))
		return err_set(e, ERR_USAGE, "%s is given twice", option_name(id));
	return strings_add(&in->values[id], span_of(value), e);
}

bool invocation_parse(struct invocation *in, char *const *words, uint64_t allowed,
		      enum tail_rule tail, struct err *e)
{
	bool has_seen_dashes = false;

	for (; *words; words++) {
		const bool is_option = !has_seen_dashes && (*words)[0] == '-' && (*words)[1];
		if (is_option && strcmp(*words, "--") == 0) {
			has_seen_dashes = true;
		} else if (is_option) {
			if (!parse_option(in, &words, allowed, e))
				return false;
		} else if (tail == TAIL_AT_OPERAND ||
			   (tail == TAIL_AFTER_DASHES && has_seen_dashes)) {
			break;
		} else if (!strings_add(&in->operands, span_of(*words), e)) {
			return false;
		}
	}
	in->tail = words;
	return true;
}

void invocation_audit_refusal(struct invocation *in, const struct err *e)
{
	const struct path path = TAKE(in->bundle_path);

	if (*path.text && (e->code == ERR_NO_KEY || in->was_refused))
		audit_record("refused", in->bundle_id.text, path.text, "%s: %s", in->command,
			     in->was_refused ? "its signer is not trusted" : "no key opens it");
}
