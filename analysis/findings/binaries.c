/* Binaries that were deleted or replaced on disk while the process had them mapped. */
#include "analysis/findings/add.h"
#include "analysis/findings/finders.h"

/* The kernel calls every memfd deleted, since none ever has a name on disk. */
static bool was_replaced(const struct module_info *module)
{
	return module->path && module->deleted.value &&
	       !span_starts(span_of(module->path), "/memfd:");
}

void find_replaced_binaries(struct evidence *ev)
{
	struct texts paths = { 0 };
	bool are_stored = true;

	VEC_EACH(module, &ev->modules)
		if (was_replaced(module)) {
			LIST_PUSH(&ev->arena, &paths, module->path);
			are_stored = are_stored && module->stored.value;
		}
	if (paths.len == 0)
		return;
	finding_add(ev, FINDING_BINARY_REPLACED, &(struct figures){ .paths = paths },
		    "compare the build IDs in 'show --json' with those of the files now installed",
		    "%s%s deleted or replaced on disk after the process loaded %s%s",
		    paths.items[0], paths.len == 1 ? " was" : " and others were",
		    paths.len == 1 ? "it" : "them",
		    are_stored ? "; what was running is in the bundle" : "");
}
