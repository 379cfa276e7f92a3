#include "collector/host/kernel_settings.h"

#include <stdio.h>

#include "base/data/units.h"

#define CORE_PATTERN "/proc/sys/kernel/core_pattern"
#define CORE_PIPE_LIMIT "/proc/sys/kernel/core_pipe_limit"

bool kernel_settings_read(struct kernel_settings *out, struct err *e)
{
	SCOPED(buf) text = { 0 };

	if (!io_read_file(AT_FDCWD, CORE_PATTERN, KIB, &text, e))
		return false;
	struct span pattern = buf_span(&text);
	span_chop(&pattern, "\n");
	span_copy(pattern, out->pattern.text, sizeof out->pattern.text);
	return io_read_number(AT_FDCWD, CORE_PIPE_LIMIT, &out->pipe_limit) ||
	       err_set(e, EIO, "cannot read " CORE_PIPE_LIMIT);
}

bool kernel_settings_write(const struct kernel_settings *wanted, struct err *e)
{
	struct kernel_settings now;
	char line[sizeof wanted->pattern.text + 1];

	snprintf(line, sizeof line, "%s\n", wanted->pattern.text);
	if (!io_write_setting(CORE_PIPE_LIMIT, phrase_format("%lu\n", wanted->pipe_limit).text,
			      e) ||
	    !io_write_setting(CORE_PATTERN, line, e))
		return e->code == EROFS ? err_advise(e, "the setting is the host's, so run this "
							"there and not in a container")
					: false;
	return kernel_settings_read(&now, e) &&
	       ((strcmp(now.pattern.text, wanted->pattern.text) == 0 &&
		 now.pipe_limit == wanted->pipe_limit) ||
		err_set(e, EIO,
			"the kernel has kept '%s' as its core_pattern, and not what we wrote",
			now.pattern.text));
}
