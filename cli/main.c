#include <sodium.h>
#include <sys/prctl.h>

#include "capture/trace/job.h"
#include "cli/command_table.h"
#include "cli/commands.h"
#include "cli/terminal.h"

enum exit_status { EXIT_DONE, EXIT_FAILED, EXIT_USAGE, EXIT_NO_KEY, EXIT_DAMAGED };

static enum exit_status status_of(const struct err *e)
{
	return e->code == ERR_USAGE	? EXIT_USAGE
	       : e->code == ERR_NO_KEY	? EXIT_NO_KEY
	       : e->code == ERR_DAMAGED ? EXIT_DAMAGED
					: EXIT_FAILED;
}

static bool parse(const struct command *c, char *const *words, struct invocation *in, struct err *e)
{
	if (!invocation_parse(in, words, command_options(c), c->tail, e))
		return err_about(e, "%s", c->name);
	if (has_option(in, OPT_HELP) ||
	    (in->operands.len >= c->operands_min && in->operands.len <= c->operands_max))
		return true;
	return err_set(e, ERR_USAGE,
		       "too %s operands; the form is 'inquest %s [OPTION]...%s%s', and --help "
		       "lists the options",
		       in->operands.len < c->operands_min ? "few" : "many", c->name,
		       *c->operands ? " " : "", c->operands);
}

static bool is_help(const char *word)
{
	return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

static bool run(const struct command *c, struct invocation *in, struct err *e)
{
	in->command = c->name;
	if (c->run(in, e))
		return true;
	invocation_audit_refusal(in, e);
	if (e->code != ERR_DAMAGED || !in->may_salvage)
		return false;
	return err_advise(e, "%s reads what is intact",
			  c->options & OPTION(SALVAGE) ? "--salvage" : "'inquest open --salvage'");
}

static bool dispatch(char *const *words, struct invocation *in, struct err *e)
{
	const struct command *c = NULL;

	if (!words[0] || (is_help(words[0]) && !words[1])) {
		commands_print_help();
		in->exit_status = words[0] ? EXIT_DONE : EXIT_USAGE;
		return true;
	}
	if (strcmp(words[0], "--version") == 0) {
		say("inquest " VERSION);
		return true;
	}
	if (!command_find(words[is_help(words[0])], &c, e))
		return false;
	/*
	 * The command that `run` starts must inherit our signal settings unchanged, and may exit
	 * with any low status.
	 */
	if (c->run == cmd_run)
		in->exit_status = EXIT_CANNOT_RUN;
	else
		io_ignore_write_signals();
	if (!is_help(words[0]) && !parse(c, words + 1, in, e))
		return false;
	if (is_help(words[0]) || has_option(in, OPT_HELP)) {
		command_print_help(c);
		in->exit_status = EXIT_DONE;
		return true;
	}
	return home_locate(&in->home, NULL, option_text(in, OPT_STORE), e) && run(c, in, e);
}

int main(int argc, char **argv)
{
	SCOPED(invocation) in = { 0 };
	struct err e;

	/* We hold keys and other processes' memory, so nobody gets a core of us. */
	if (argc < 1 || !io_reserve_standard() || prctl(PR_SET_DUMPABLE, 0) != 0 ||
	    sodium_init() < 0) {
		tell("cannot start: there is no /dev/null, or no source of random numbers");
		return EXIT_FAILED;
	}
	if (dispatch(argv + 1, &in, &e) && terminal_flush(&e))
		return in.has_salvaged ? EXIT_DAMAGED : in.exit_status;
	tell("%s", e.text);
	VEC_EACH(candidate, &in.candidates)
		tell_item(*candidate);
	return in.exit_status ? in.exit_status : (int)status_of(&e);
}
