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

struct path request_free_output(const struct request *r)
{
	struct path name = path_format("%s", text_or(r->output, ""));
	struct stat st;

	for (unsigned n = 2; stat(name.text, &st) == 0 && S_ISREG(st.st_mode) && st.st_size > 0;
	     n++)
		name = path_format("%s.%u", r->output, n);
	return name;
}
