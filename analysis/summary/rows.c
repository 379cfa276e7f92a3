#include "analysis/summary/rows.h"

#include <stdarg.h>
#include <stdio.h>

void summary_row(struct summary *s, const char *format, ...)
{
	json_t *entry = json_append_object(s->rows);
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	json_put(entry, "label", json_string(s->label));
	json_put(entry, "text", json_encoded(text));
	s->label = "";
}
