#include "cli/command_table.h"

#include "base/data/optional.h"
#include "base/data/text.h"
#include "cli/commands.h"
#include "cli/terminal.h"

#define CAPTURING                                                                 \
	(OPTION(OUTPUT) | OPTION(READER) | OPTION(TRIAGE_READER) | OPTION(CORE) | \
	 OPTION(STAGING) | OPTION(REQUIRE_CORE) | OPTION(REASON) | OPTION(INCIDENT))
#define SNAPSHOTS                                                                     \
	(CAPTURING | OPTION(UNIT) | OPTION(CONTAINER) | OPTION(FOR) | OPTION(FORK) |  \
	 OPTION(MAX_PAUSE) | OPTION(PROFILE) | OPTION(PROFILE_RATE) | OPTION(TRACE) | \
	 OPTION(PROBE) | OPTION(LOW_PAUSE))
#define FINDING (OPTION(IDENTITY) | OPTION(TRUST) | OPTION(FROM))
#define READING (FINDING | OPTION(SALVAGE))
#define ANY SIZE_MAX

static const struct command commands[] = {
	{ "snapshot", "PID|NAME", "Capture a running process, which lives on", cmd_snapshot,
	  SNAPSHOTS | OPTION(TREE) | OPTION(ALL), 0, 1, TAIL_NONE },
	{ "watch", "", "Record history, and capture when a condition holds", cmd_watch,
	  SNAPSHOTS | OPTION(CGROUP) | OPTION(PID) | OPTION(NAME) | OPTION(WHEN) | OPTION(COUNT) |
		  OPTION(COOLDOWN) | OPTION(MAX_PER_HOUR),
	  0, 0, TAIL_NONE },
	{ "run", "-- COMMAND...", "Run a command, and capture it if it crashes", cmd_run,
	  CAPTURING | OPTION(ON_EXIT) | OPTION(TIMEOUT), 0, 0, TAIL_AT_OPERAND },
	{ "import", "CORE|-", "Seal a core that exists already", cmd_import,
	  CAPTURING | OPTION(EXE) | OPTION(SYSROOT), 1, 1, TAIL_NONE },
	{ "list", "[MATCH]", "List the store: by PID, path or name", cmd_list,
	  OPTION(SINCE) | OPTION(UNTIL) | OPTION(NEWEST) | OPTION(LAST) | OPTION(REVERSE) |
		  OPTION(GROUP) | FINDING | OPTION(READER) | OPTION(INCIDENT) | OPTION(JSON),
	  0, 1, TAIL_NONE },
	{ "show", "[BUNDLE]", "Say what happened", cmd_show,
	  READING | OPTION(INCIDENT) | OPTION(DATA) | OPTION(DEBUG_DIR) | OPTION(JSON), 0, 1,
	  TAIL_NONE },
	{ "stack", "[BUNDLE]", "Print the stacks of all threads", cmd_stack,
	  READING | OPTION(NATIVE) | OPTION(FOLDED) | OPTION(DEBUG_DIR) | OPTION(JSON), 0, 1,
	  TAIL_NONE },
	{ "logs", "[BUNDLE]", "Print what the process last wrote", cmd_logs, READING, 0, 1,
	  TAIL_NONE },
	{ "heap", "[BUNDLE [LATER]]", "Say what fills the memory, or what grew", cmd_heap,
	  READING | OPTION(DEBUG_DIR) | OPTION(JSON), 0, 2, TAIL_NONE },
	{ "diff", "BUNDLE BUNDLE", "Say what changed between two captures", cmd_diff,
	  READING | OPTION(JSON), 2, 2, TAIL_NONE },
	{ "report", "[BUNDLE] -o FILE", "Write a page for the incident ticket", cmd_report,
	  READING | OPTION(INCIDENT) | OPTION(DATA) | OPTION(DEBUG_DIR) | OPTION(OUTPUT), 0, 1,
	  TAIL_NONE },
	{ "timeline", "BUNDLE...", "Put the events of several bundles in order", cmd_timeline,
	  READING | OPTION(INCIDENT) | OPTION(DEBUG_DIR) | OPTION(OUTPUT) | OPTION(JSON), 0, ANY,
	  TAIL_NONE },
	{ "debug", "[BUNDLE] [-- ARGS...]", "Start gdb or lldb on a bundle", cmd_debug,
	  READING | OPTION(DEBUG_DIR) | OPTION(DEBUGGER) | OPTION(SCRATCH), 0, 1,
	  TAIL_AFTER_DASHES },
	{ "open", "BUNDLE DIR", "Extract a bundle, as plaintext", cmd_open,
	  READING | OPTION(CORE_ONLY) | OPTION(OUTPUT), 1, 2, TAIL_NONE },
	{ "verify", "BUNDLE", "Check that a bundle is unaltered; needs no key", cmd_verify,
	  READING | OPTION(JSON), 1, 1, TAIL_NONE },
	{ "share", "BUNDLE -r KEY -o FILE", "Write a copy for other readers", cmd_share,
	  FINDING | OPTION(OUTPUT) | OPTION(READER) | OPTION(TRIAGE_READER) | OPTION(PARTS) |
		  OPTION(REASON) | OPTION(REDACT),
	  1, 1, TAIL_NONE },
	{ "rekey", "[BUNDLE]...", "Replace a reader, with fresh file keys", cmd_rekey,
	  FINDING | OPTION(REMOVE) | OPTION(READER) | OPTION(INCIDENT) | OPTION(REASON), 0, ANY,
	  TAIL_NONE },
	{ "keygen", "", "Make a key, and print its public half", cmd_keygen,
	  OPTION(OUTPUT) | OPTION(PASSPHRASE), 0, 0, TAIL_NONE },
	{ "pin", "BUNDLE...", "Exempt bundles from retention", cmd_pin, OPTION(INCIDENT), 0, ANY,
	  TAIL_NONE },
	{ "unpin", "BUNDLE...", "End that exemption", cmd_unpin, OPTION(INCIDENT), 0, ANY,
	  TAIL_NONE },
	{ "rm", "BUNDLE...", "Delete bundles, or their memory", cmd_rm,
	  OPTION(INCIDENT) | OPTION(MEMORY) | OPTION(FROM) | OPTION(REASON), 0, ANY, TAIL_NONE },
	{ "prune", "", "Bring the store within its limits", cmd_prune,
	  OPTION(DRY_RUN) | OPTION(FROM) | OPTION(JSON), 0, 0, TAIL_NONE },
	{ "ship", "", "Upload the bundles that a remote lacks", cmd_ship, OPTION(TO) | OPTION(JSON),
	  0, 0, TAIL_NONE },
	{ "install", "", "Become the kernel's crash handler", cmd_install,
	  OPTION(READER) | OPTION(SOCKET) | OPTION(UNTIL_REBOOT), 0, 0, TAIL_NONE },
	{ "uninstall", "", "Restore the handler that was there", cmd_uninstall, 0, 0, 0,
	  TAIL_NONE },
	{ "doctor", "[PID]", "Check the set-up, or who would read a process", cmd_doctor,
	  OPTION(TEST) | OPTION(JSON), 0, 1, TAIL_NONE },
	{ "listen", "", "Take crashes from the kernel's coredump socket", cmd_listen, 0, 0, 0,
	  TAIL_NONE },
	{ "crash", "KEY=VALUE...", "The kernel's entry point", cmd_crash, 0, 0, ANY,
	  TAIL_AT_OPERAND },
};

bool command_find(const char *name, const struct command **out, struct err *e)
{
	struct suggestion nearest = { .typed = name };

	ARRAY_EACH(c, commands) {
		*out = c;
		if (strcmp(c->name, name) == 0)
			return true;
		suggestion_offer(&nearest, c->name);
	}
	if (name[0] == '-')
		return err_set(e, ERR_USAGE,
			       "a command comes before %s; 'inquest --help' lists them", name);
	return err_set(e, ERR_USAGE,
		       "there is no command '%s'; did you mean '%s'? 'inquest --help' lists them",
		       name, nearest.best);
}

uint64_t command_options(const struct command *c)
{
	return c->options | OPTION(STORE) | OPTION(HELP);
}

static void print_option(const struct option *o)
{
	const char *between = !o->long_flag ? "" : o->flag ? ", " : "  ";
	char form[80];

	snprintf(form, sizeof form, "%2s%s%s %s", text_or(o->flag, ""), between,
		 text_or(o->long_flag, ""), text_or(o->value, ""));
	say("  %-30s%s%s", form, o->summary, o->may_repeat ? " (repeatable)" : "");
}

void command_print_help(const struct command *c)
{
	say("Usage: inquest %s [OPTION]...%s%s", c->name, *c->operands ? " " : "", c->operands);
	say("%s.", c->summary);
	say("%s", "");
	for (enum option_id id = 0; id < OPTION_COUNT; id++)
		if (command_options(c) >> id & 1)
			print_option(option_of(id));
}

void commands_print_help(void)
{
	say("Usage: inquest COMMAND [OPTION]...");
	say("Collect the evidence of a crash or an incident in one sealed bundle, and read it.");
	say("%s", "");
	ARRAY_EACH(c, commands)
		say("  %-10s%-23s%s", c->name, c->operands, c->summary);
	say("%s", "");
	say("BUNDLE is a path, or the start of an id; left out, it is the newest in the store.");
	say("'inquest COMMAND --help' lists a command's options, and 'man inquest' says more.");
}
