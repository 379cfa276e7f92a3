#include "analysis/report/flame.h"

#include "analysis/report/html.h"
#include "analysis/stack/frame_text.h"
#include "analysis/time/profile.h"

/* Browsers stop nesting at a few hundred elements, and a box under a pixel wide says nothing. */
enum { DEPTH_MAX = 80, NARROWEST_SHARE = 500 };

static json_t *make_tree(const json_t *evidence)
{
	json_auto_t *folded = profile_folded(evidence);
	json_t *root = json_object();
	const char *stack = NULL;
	json_t *count = NULL;

	json_object_foreach(folded, stack, count) {
		struct span rest = span_of(stack);
		json_t *node = root;
		for (size_t depth = 0; node; depth++) {
			json_add_count(node, "samples", (uint64_t)json_integer_value(count));
			SCOPED_FREE char *name = rest.len > 0 && depth < DEPTH_MAX
							 ? span_dup(span_cut(&rest, ';'))
							 : NULL;
			node = name ? json_child(json_child(node, "callees"), name) : NULL;
		}
	}
	return root;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_MAX
static void add_callees(struct buf *page, const json_t *node, uint64_t total)
{
	const char *name = NULL;
	json_t *callee = NULL;

	buf_add_text(page, "<div class=\"callees\">");
	json_object_foreach(json_at(node, "callees"), name, callee) {
		const uint64_t samples = json_count_or(callee, "samples", 0);
		if (samples <= total / NARROWEST_SHARE)
			continue;
		buf_printf(page, "<div style=\"width:%.2f%%\"><b title=\"",
			   100 * (double)samples /
				   (double)MAX(json_count_or(node, "samples", 1), 1));
		html_text(page, name);
		buf_printf(page, ": %lu%%\">", percent_of(samples, total));
		html_text(page, name);
		buf_add_text(page, "</b>");
		add_callees(page, callee, total);
		buf_add_text(page, "</div>");
	}
	buf_add_text(page, "</div>");
}

void report_add_flame_graph(struct buf *page, const json_t *evidence)
{
	json_auto_t *root = make_tree(evidence);

	if (!json_at(root, "callees"))
		return;
	buf_add_text(page, "\n<h2>Flame graph</h2><div class=\"flame\">");
	add_callees(page, root, json_count_or(root, "samples", 0));
	buf_add_text(page, "</div>");
}
