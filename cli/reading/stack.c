#include "analysis/stack/listing.h"
#include "analysis/time/profile.h"
#include "analyst/analyse.h"
#include "bundle/evidence/schema.h"
#include "cli/commands.h"
#include "cli/reading/common.h"
#include "cli/terminal.h"

static bool say_stacks(const struct evidence *ev, enum folding folding, struct err *e)
{
	SCOPED(arena) arena = { 0 };
	const struct stack_listing stacks = stacks_listed(ev, folding, &arena);

	VEC_EACH(stack, &stacks) {
		if (stack != stacks.items)
			say("%s", "");
		if (stack->has_crashed && evidence_has_signal(ev))
			say("%s, got %s", stack->heading, ev->signal.fatal.name);
		else
			say("%s%s", stack->heading, stack->has_crashed ? ", exited" : "");
		VEC_EACH(line, &stack->lines)
			say("  %s", *line);
	}
	if (ev->threads.len == 0)
		tell("it has no threads; 'inquest show' says why");
	return arena_check(&arena, e);
}

static bool say_stacks_as_json(const struct evidence *ev, struct err *e)
{
	struct evidence stacks = { .id = ev->id,
				   .signal = ev->signal,
				   .threads = ev->threads,
				   .runtime = ev->runtime,
				   .tasks = ev->tasks,
				   .exception = ev->exception,
				   .exit = ev->exit };

	stacks.threads.is_known = true;
	return say_shaped(&evidence_shape, &stacks, e);
}

static void say_folded_as_json(const struct tally *folded)
{
	json_auto_t *counts = json_object();

	VEC_EACH(stack, folded)
		json_put_under(counts, span_of(stack->name), json_count(stack->count));
	say_json(counts);
}

static bool say_folded(const struct evidence *ev, bool as_json, struct err *e)
{
	SCOPED(arena) arena = { 0 };
	SCOPED(tally) folded = { 0 };

	if (!evidence_has_profile(ev))
		return err_set(e, ENOENT,
			       "it has no profile; 'inquest snapshot --profile' takes one");
	profile_fold(&ev->profile, &arena, &folded);
	if (!arena_check(&arena, e))
		return false;
	if (as_json)
		say_folded_as_json(&folded);
	else
		VEC_EACH(stack, &folded)
			say_long(stack->name, phrase_format(" %lu", stack->count).text);
	return true;
}

bool cmd_stack(struct invocation *in, struct err *e)
{
	SCOPED(reading) r = { 0 };
	SCOPED(evidence) ev = { 0 };

	if (!reading_begin(&r, in, operand(in, 0), e) ||
	    !analyse_bundle(&r, &in->values[OPT_DEBUG_DIR], &ev, e))
		return false;
	reading_audit(&r, "stack");
	if (has_option(in, OPT_FOLDED))
		return say_folded(&ev, has_option(in, OPT_JSON), e);
	if (has_option(in, OPT_JSON))
		return say_stacks_as_json(&ev, e);
	return say_stacks(&ev, has_option(in, OPT_NATIVE) ? FOLD_NOTHING : FOLD_RUNTIME, e);
}
