#include "analysis/findings/findings.h"

#include <stdarg.h>
#include <stdio.h>

json_t *finding_add(json_t *evidence, const char *id, const char *next, const char *summary, ...)
{
	json_t *finding = json_append_object(json_list(evidence, "findings"));
	char text[2048];
	va_list args;

	va_start(args, summary);
	vsnprintf(text, sizeof text, summary, args);
	va_end(args);
	json_put_text(finding, "id", id);
	json_put(finding, "summary", json_encoded(text));
	json_t *figures = json_child(finding, "evidence");
	json_put_text(finding, "next", next);
	return figures;
}

static void find_replaced_binaries(json_t *evidence)
{
	json_auto_t *paths = json_array();
	bool are_stored = true;

	JSON_EACH(module, json_at(evidence, "modules"))
		if (json_is_true(json_at(module, "deleted")) &&
		    !span_starts(span_of(json_text(module, "path")), "/memfd:")) {
			json_array_append(paths, json_at(module, "path"));
			are_stored = are_stored && json_is_true(json_at(module, "stored"));
		}
	const size_t count = json_array_size(paths);
	if (count == 0 || !json_is_string(json_array_get(paths, 0)))
		return;
	json_t *figures = finding_add(
		evidence, "binary-replaced",
		"compare the build IDs in 'show --json' with those of the files now installed",
		"%s%s deleted or replaced on disk after the process loaded %s%s",
		json_string_value(json_array_get(paths, 0)),
		count == 1 ? " was" : " and others were", count == 1 ? "it" : "them",
		are_stored ? "; what was running is in the bundle" : "");
	json_put(figures, "paths", json_incref(paths));
}

void findings_add(json_t *evidence)
{
	json_put(evidence, "findings", json_array());
	findings_of_signal(evidence);
	findings_of_locks(evidence);
	findings_of_cpu(evidence);
	findings_of_trace(evidence);
	findings_of_limits(evidence);
	findings_of_history(evidence);
	find_replaced_binaries(evidence);
}
