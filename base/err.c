#include "base/err.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(struct err *e, const char *text)
{
	const size_t used = strlen(e->text);
	const size_t len = strnlen(text, sizeof e->text - used - 1);
	memcpy(e->text + used, text, len);
	e->text[used + len] = '\0';
}

void err_format(struct err *e, int code, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	vsnprintf(e->text, sizeof e->text, format, args);
	va_end(args);
	e->code = code;
}

void err_format_errno(struct err *e, const char *format, ...)
{
	e->code = errno;
	va_list args;
	va_start(args, format);
	/* Half the room is kept back, so that a long path cannot push out the cause. */
	vsnprintf(e->text, sizeof e->text / 2, format, args);
	va_end(args);
	char scratch[128];
	append(e, ": ");
	append(e, strerror_r(e->code, scratch, sizeof scratch));
}

void err_format_prefix(struct err *e, const char *format, ...)
{
	const struct err cause = *e;
	va_list args;
	va_start(args, format);
	vsnprintf(e->text, sizeof e->text / 2, format, args);
	va_end(args);
	append(e, ": ");
	append(e, cause.text);
}

void err_format_suffix(struct err *e, const char *format, ...)
{
	append(e, "; ");
	const size_t used = strlen(e->text);
	va_list args;
	va_start(args, format);
	vsnprintf(e->text + used, sizeof e->text - used, format, args);
	va_end(args);
}
