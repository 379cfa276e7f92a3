#include "analysis/time/profile.h"

#include "analysis/stack/frame_text.h"

enum { TOP_MAX = 50 };

static void add_name(struct buf *out, const json_t *frame)
{
	const size_t start = out->len;

	frame_text(out, frame, FRAME_NAME);
	for (size_t i = start; i < out->len; i++)
		out->data[i] = out->data[i] == ';' ? ':' : out->data[i];
}

json_t *profile_folded(const json_t *evidence)
{
	json_t *folded = json_object();

	JSON_EACH(stack, json_at(evidence, "profile/stacks")) {
		const json_t *frames = json_at(stack, "frames");
		SCOPED(buf) line = { 0 };
		for (size_t i = json_array_size(frames); i-- > 0;) {
			add_name(&line, json_array_get(frames, i));
			buf_add_text(&line, i > 0 ? ";" : "");
		}
		json_add_count(folded, buf_text(&line), json_count_or(stack, "samples", 0));
	}
	return folded;
}

static void count_stack(json_t *functions, const json_t *stack)
{
	const json_t *frames = json_at(stack, "frames");
	json_auto_t *seen = json_object();

	for (size_t i = 0; i < json_array_size(frames); i++) {
		SCOPED(buf) name = { 0 };
		add_name(&name, json_array_get(frames, i));
		if (json_object_get(seen, buf_text(&name)))
			continue; /* a recursive call is counted once */
		json_t *entry = json_child(functions, buf_text(&name));
		json_put_bool(seen, buf_text(&name), true);
		json_put(entry, "function", json_string(buf_text(&name)));
		json_put_from(entry, "module", json_array_get(frames, i));
		json_add_count(entry, "samples", i == 0 ? json_count_or(stack, "samples", 0) : 0);
		json_add_count(entry, "total_samples", json_count_or(stack, "samples", 0));
	}
}

void profile_summarise(json_t *evidence)
{
	json_auto_t *functions = json_object();
	json_t *top = json_array();
	const char *name = NULL;
	json_t *entry = NULL;

	JSON_EACH(stack, json_at(evidence, "profile/stacks"))
		count_stack(functions, stack);
	json_object_foreach(functions, name, entry)
		if (json_count_or(entry, "samples", 0) > 0)
			json_keep_greatest(top, entry, "samples", TOP_MAX);
	json_put(json_at(evidence, "profile"), "top", top);
}
