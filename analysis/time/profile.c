#include "analysis/time/profile.h"

#include "analysis/stack/frame_text.h"
#include "analysis/stack/own_frames.h"
#include "analysis/tables/ranking.h"

enum { TOP_MAX = 50 };

/* A semicolon separates the frames of a folded stack, so a name must not have one. */
static void add_name(struct buf *out, const struct frame *frame)
{
	const size_t start = out->len;

	frame_text(out, frame, FRAME_NAME);
	for (size_t i = start; i < out->len; i++)
		out->data[i] = out->data[i] == ';' ? ':' : out->data[i];
}

/* In a stack of another language, the native frames that run it are left out. */
static bool is_shown(const struct frames *frames, size_t n, bool has_language)
{
	return !has_language || frames->items[n].language != LANGUAGE_NATIVE ||
	       frame_is_own(frames, n);
}

void profile_fold(const struct profile *profile, struct arena *arena, struct tally *out)
{
	VEC_EACH(stack, &profile->stacks) {
		SCOPED(buf) line = { 0 };
		const bool has_language = frames_have_language(&stack->frames);
		for (size_t i = stack->frames.len; i-- > 0;) {
			if (!is_shown(&stack->frames, i, has_language))
				continue;
			buf_add_text(&line, line.len > 0 ? ";" : "");
			add_name(&line, &stack->frames.items[i]);
		}
		tally_add(out, arena, buf_text(&line), stack->samples);
	}
}

struct function_count {
	struct function_total total;
	const struct sampled_stack *last_counted; /* so that a recursive call is counted once */
};

struct function_counts {
	LIST_MEMBERS(struct function_count);
	struct index by_name;
};

static void function_counts_release(struct function_counts *all)
{
	index_release(&all->by_name);
}

/* The entry for the frame's function, which is added if need be. NULL if memory runs out. */
static struct function_count *count_for(struct function_counts *all, struct arena *arena,
					const struct frame *frame)
{
	SCOPED(buf) name = { 0 };
	size_t place = 0;

	add_name(&name, frame);
	if (arena->failed || name.failed || !index_add(&all->by_name, buf_span(&name), &place)) {
		arena->failed = true;
		return NULL;
	}
	if (place < all->len)
		return &all->items[place];
	return LIST_PUSH(
		arena, all,
		(struct function_count){ .total.function = arena_string(arena, buf_span(&name)) });
}

static void count_stack(struct function_counts *all, struct arena *arena,
			const struct sampled_stack *stack)
{
	const bool has_language = frames_have_language(&stack->frames);
	bool is_innermost = true;

	for (size_t i = 0; i < stack->frames.len; i++) {
		const struct frame *frame = &stack->frames.items[i];
		struct function_count *count = is_shown(&stack->frames, i, has_language)
						       ? count_for(all, arena, frame)
						       : NULL;
		if (!count || count->last_counted == stack)
			continue;
		count->last_counted = stack;
		count->total.module = text_or(frame->module, count->total.module);
		count->total.total_samples = add_capped(count->total.total_samples, stack->samples);
		if (TAKE(is_innermost))
			count->total.samples = add_capped(count->total.samples, stack->samples);
	}
}

void profile_summarise(struct evidence *ev)
{
	struct profile *profile = &ev->profile;
	SCOPED(function_counts) functions = { 0 };
	struct ranking top = RANKING(TOP_MAX);

	profile->top = (__typeof__(profile->top)){ .is_known = evidence_has_profile(ev) };
	VEC_EACH(stack, &profile->stacks)
		count_stack(&functions, &ev->arena, stack);
	for (size_t i = 0; i < functions.len; i++)
		if (functions.items[i].total.samples > 0)
			ranking_offer(&top, i, functions.items[i].total.samples);
	VEC_EACH(ranked, &top)
		LIST_PUSH(&ev->arena, &profile->top, functions.items[ranked->place].total);
}
