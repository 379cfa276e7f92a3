#include "analysis/stack/frame_text.h"
#include "analysis/time/profile.h"
#include "cli/commands.h"
#include "cli/reading/common.h"
#include "cli/terminal.h"

static void say_group(const json_t *group, const char *signal)
{
	SCOPED(buf) heading = { 0 };
	SCOPED(buf) lines = { 0 };

	group_text(&heading, group);
	stack_lines(&lines, json_array_get(group, 0), 0, SIZE_MAX, FRAME_FULL);
	say("%s%s%s", buf_text(&heading), signal ? ", got " : "", signal ? signal : "");
	for (struct span rest = buf_span(&lines); rest.len > 0;) {
		const struct span line = span_cut(&rest, '\0');
		say("  %.*s", SPAN_ARG(line));
	}
}

static bool say_folded(const json_t *evidence, bool as_json, struct err *e)
{
	json_auto_t *folded = profile_folded(evidence);
	const char *stack = NULL;
	json_t *count = NULL;

	if (!json_at(evidence, "profile"))
		return err_set(e, ENOENT,
			       "it has no profile; 'inquest snapshot --profile' takes one");
	if (as_json)
		say_json(folded);
	json_object_foreach(as_json ? NULL : folded, stack, count)
		say_long(stack, path_format(" %lld", json_integer_value(count)).text);
	return true;
}

bool cmd_stack(struct invocation *in, struct err *e)
{
	SCOPED(reading) r = { 0 };
	json_auto_t *evidence = NULL;

	if (!reading_begin(&r, in, operand(in, 0), e) || !reading_analyse(&r, in, &evidence, e))
		return false;
	if (has_option(in, OPT_FOLDED))
		return say_folded(evidence, has_option(in, OPT_JSON), e);
	if (has_option(in, OPT_JSON)) {
		json_auto_t *answer = json_object();
		json_put_from(answer, "id", evidence);
		json_put_from(answer, "signal", evidence);
		json_put(answer, "threads", json_incref(json_list(evidence, "threads")));
		say_json(answer);
		return true;
	}
	json_auto_t *groups = threads_grouped(evidence);
	for (size_t i = 0; i < json_array_size(groups); i++) {
		if (i > 0)
			say("%s", "");
		say_group(json_array_get(groups, i),
			  i == 0 ? json_text(evidence, "signal/name") : NULL);
	}
	if (json_array_size(groups) == 0)
		tell("it has no threads; 'inquest show' says why");
	return true;
}
