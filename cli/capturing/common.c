#include "cli/capturing/common.h"

#include "base/sys/secret.h"
#include "bundle/evidence/schema.h"
#include "cli/terminal.h"
#include "collector/store/output.h"

enum { REASON_MAX = 4096, INCIDENT_MAX = 200 };

void capturing_release(struct capturing *c)
{
	section_release(&c->flags);
	config_release(&c->config);
}

bool settings_of_options(const struct invocation *in, struct section *out, struct err *e)
{
	static const struct {
		enum option_id option;
		enum setting_id setting;
	} pairs[] = { { OPT_READER, SET_FULL },		{ OPT_TRIAGE_READER, SET_TRIAGE },
		      { OPT_CORE, SET_CORE },		{ OPT_STAGING, SET_STAGING },
		      { OPT_MAX_PAUSE, SET_MAX_PAUSE }, { OPT_FOR, SET_FOR },
		      { OPT_FORK, SET_FORK },		{ OPT_LOW_PAUSE, SET_LOW_PAUSE },
		      { OPT_PROFILE, SET_PROFILE },	{ OPT_PROFILE_RATE, SET_PROFILE_RATE },
		      { OPT_TRACE, SET_TRACE },		{ OPT_PROBE, SET_PROBE },
		      { OPT_CGROUP, SET_CGROUP },	{ OPT_PID, SET_PID },
		      { OPT_NAME, SET_NAME },		{ OPT_UNIT, SET_UNIT },
		      { OPT_CONTAINER, SET_CONTAINER }, { OPT_WHEN, SET_WHEN },
		      { OPT_COOLDOWN, SET_COOLDOWN },	{ OPT_MAX_PER_HOUR, SET_MAX_PER_HOUR } };

	if (span_of(option_text(in, OPT_REASON)).len > REASON_MAX ||
	    span_of(option_text(in, OPT_INCIDENT)).len > INCIDENT_MAX)
		return err_set(e, ERR_USAGE, "--reason takes at most %d bytes, and --incident %d",
			       REASON_MAX, INCIDENT_MAX);
	ARRAY_EACH(pair, pairs)
		VEC_EACH(text, &in->values[pair->option])
			if (!section_set(out, pair->setting,
					 option_of(pair->option)->value ? *text : "yes", NULL, e))
				return err_about(e, "%s", option_name(pair->option));
	return true;
}

static void notify(void *context, const char *text)
{
	(void)context;
	tell("%s", text);
}

/* The gaps in what the user has asked for. */
static bool is_worth_telling(const struct gap *gap)
{
	static const enum gap_subject subjects[] = { GAP_CORE,	 GAP_FORK,    GAP_PRECOPY,
						     GAP_BINARY, GAP_PROFILE, GAP_TRACE,
						     GAP_PROBE };

	ARRAY_EACH(subject, subjects)
		if (gap->subject == *subject)
			return true;
	return false;
}

static void report(void *context, const char *path, const struct evidence *ev)
{
	struct capturing *c = context;

	VEC_EACH(gap, &ev->gaps)
		if (is_worth_telling(gap))
			tell("%s: %s", gap_what(gap), text_or(gap->why, ""));
	c->lacks_a_core =
		c->lacks_a_core || (c->requires_core && ev->capture.core != CORE_IS_COMPLETE);
	if (!c->leaves_stdout)
		say_path(path);
	else if (ev->exit.status.is_known)
		tell("%s (pid %lu) exited with status %lu; its evidence is in %s",
		     text_or(ev->process.comm, "?"), ev->process.pid.value, ev->exit.status.value,
		     path);
	else if (c->runs_command && ev->kind == KIND_SNAPSHOT)
		tell("the snapshot of %s (pid %lu) is in %s", text_or(ev->process.comm, "?"),
		     ev->process.pid.value, path);
	else if (ev->kind == KIND_CRASH)
		tell("%s (pid %lu) crashed with %s; its evidence is in %s",
		     text_or(ev->process.comm, "?"), ev->process.pid.value,
		     text_or(ev->signal.fatal.name, "?"), path);
}

bool capturing_begin(struct capturing *c, const struct invocation *in, struct err *e)
{
	const char *output = option_text(in, OPT_OUTPUT);

	secret_lock_all();
	c->request = (struct request){ .home = &in->home,
				       .config = &c->config,
				       .flags = &c->flags,
				       .output = output,
				       .reason = option_text(in, OPT_REASON),
				       .incident = option_text(in, OPT_INCIDENT),
				       .notify = notify,
				       .report = report,
				       .context = c };
	c->leaves_stdout = output && output_is_stdout(output);
	c->requires_core = has_option(in, OPT_REQUIRE_CORE);
	return settings_of_options(in, &c->flags, e) && config_load(&c->config, &in->home, e);
}

bool capturing_end(const struct capturing *c, struct err *e)
{
	return !c->lacks_a_core || err_set(e, ERR_INCOMPLETE,
					   "the bundle is written, but its core is not complete, "
					   "as --require-core asks");
}
