#include "analysis/summary/rows.h"

#include <stdarg.h>
#include <stdio.h>

void summary_release(struct summary *s)
{
	arena_release(&s->arena);
	*s = (struct summary){ 0 };
}

void summary_begin(struct summary *s, enum summary_section section, const char *label)
{
	s->next = (struct summary_row){ .section = section, .label = label };
}

void summary_add(struct summary *s, const char *format, ...)
{
	char text[2304];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	s->next.text = arena_string(&s->arena, span_of(text));
	LIST_PUSH(&s->arena, &s->rows, s->next);
	s->next.label = "";
}
