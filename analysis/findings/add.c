#include "analysis/findings/add.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/data/shape.h"

void finding_add(struct evidence *ev, enum finding_id id, const struct figures *figures,
		 const char *next, const char *summary, ...)
{
	struct finding finding = { .id = id, .figures = *figures, .next = next };
	char text[2048];
	va_list args;

	va_start(args, summary);
	vsnprintf(text, sizeof text, summary, args);
	va_end(args);
	finding.summary = arena_string(&ev->arena, span_of(text));
	/* Every finding has its key for the figures, even if none of them is known. */
	finding.figures.unknown = shape_empty_object(&ev->arena);
	if (finding.summary)
		LIST_PUSH(&ev->arena, &ev->findings, finding);
}
