#include "cli/reading/common.h"

#include <fcntl.h>

#include "capture/cgroup.h"
#include "cli/terminal.h"

static bool ask_passphrase(const char *path, struct buf *out, struct err *e)
{
	SCOPED(buf) prompt = { 0 };

	buf_printf(&prompt, "Passphrase for %s: ", path);
	return terminal_ask_secret(buf_text(&prompt), out, e);
}

bool reading_find(struct reading *r, struct invocation *in, const char *name, struct err *e)
{
	const struct bundle_search where = { &in->home, option_text(in, OPT_FROM),
					     &in->values[OPT_TRUST], &in->candidates };

	r->spare_memory = memory_available();
	return reading_open(r, &where, name, e);
}

bool reading_begin(struct reading *r, struct invocation *in, const char *name, struct err *e)
{
	VEC_EACH(folder, &in->values[OPT_DEBUG_DIR]) {
		SCOPED_FD int dir = 0;
		if (!io_open(AT_FDCWD, *folder, O_PATH | O_DIRECTORY, &dir, e))
			return err_about(e, "--debug-dir");
	}
	r->keys.ask_passphrase = ask_passphrase;
	return reading_find(r, in, name, e) &&
	       keyring_load(&r->keys, &in->home, &in->values[OPT_IDENTITY], e);
}
