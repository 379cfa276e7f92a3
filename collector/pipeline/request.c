#include "collector/pipeline/request.h"

#include <stdarg.h>
#include <stdio.h>

void request_notify(const struct request *r, const char *format, ...)
{
	char text[PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	r->notify(r->context, text);
}
