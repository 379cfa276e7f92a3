#include "analysis/sandboxed/v8/v8.h"

#include "analysis/sandboxed/v8/frames.h"
#include "base/sys/io.h"

/* It points into itself, so it must not be moved. */
struct node {
	struct v8_build build;
	struct v8_functions functions;
	struct v8_code code;
	struct v8_walk walk;
};

static void node_close(void *state)
{
	struct node *node = state;

	v8_code_release(&node->code);
	v8_functions_release(&node->functions);
	free(node);
}

static void mark_modules(struct subject *s, const struct subject_module *v8)
{
	VEC_EACH(m, &s->modules) {
		const struct span name = span_of(path_name(m->path));
		m->is_standard = m->is_standard || strcmp(m->path, v8->path) == 0 ||
				 span_starts(name, "libuv.") ||
				 (m->is_program && span_starts(name, "node"));
	}
}

static bool node_open(struct subject *s, struct runtime_identity *identity, void **state)
{
	struct subject_module *module = v8_find_module(s);
	struct v8_build build;

	if (!module)
		return false;
	struct node *node =
		v8_build_read(s, module, identity, &build) ? calloc(1, sizeof *node) : NULL;
	if (!node)
		return true;
	node->build = build;
	node->functions.build = &node->build;
	node->code.functions = &node->functions;
	mark_modules(s, module);
	*state = node;
	return true;
}

static void node_begin(void *state, const struct walk *w)
{
	struct node *node = state;

	(void)w;
	node->walk = (struct v8_walk){ &node->code };
}

static enum step_result node_step(void *state, struct walk *w)
{
	return v8_step(&((struct node *)state)->walk, w);
}

const struct runtime_reader v8_reader = {
	.language = LANGUAGE_JAVASCRIPT,
	.name = "node",
	.open = node_open,
	.close = node_close,
	.begin = node_begin,
	.step = node_step,
};
