#include "cli/reading/common.h"

#include <fcntl.h>

#include "analyst/salvage.h"
#include "capture/cgroup.h"
#include "cli/reading/damage.h"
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
					     &in->values[OPT_TRUST], &in->candidates,
					     has_option(in, OPT_SALVAGE) };

	r->spare_memory = memory_available();
	r->progress = progress_bar_open(&in->bar);
	const bool is_open = reading_open(r, &where, name, e);
	in->may_salvage =
		!where.may_be_damaged && r->bundle.is_recognised && !r->has_untrusted_signer;
	return is_open;
}

bool reading_assess(struct reading *r, struct invocation *in, struct err *e)
{
	if (has_option(in, OPT_SALVAGE) && !reading_salvage(r, e))
		return false;
	if (reading_is_damaged(r)) {
		tell_damage(r);
		in->has_salvaged = true;
	}
	return true;
}

bool reading_begin(struct reading *r, struct invocation *in, const char *name, struct err *e)
{
	VEC_EACH(path, &in->values[OPT_DEBUG_DIR]) {
		SCOPED_FD int handle = 0;
		if (!io_open(AT_FDCWD, *path, O_PATH, &handle, e))
			return err_about(e, "--debug-dir");
	}
	r->keys.ask_passphrase = ask_passphrase;
	return reading_find(r, in, name, e) &&
	       keyring_load(&r->keys, &in->home, &in->values[OPT_IDENTITY], e) &&
	       reading_assess(r, in, e);
}
