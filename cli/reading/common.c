#include "cli/reading/common.h"

#include <fcntl.h>

#include "analyst/salvage.h"
#include "capture/cgroup.h"
#include "cli/reading/damage.h"
#include "cli/terminal.h"
#include "collector/audit.h"

static void pass_on(const char *text)
{
	tell("%s", text);
}

bool keys_load(struct keyring *k, const struct invocation *in, struct err *e)
{
	k->user = (struct plugin_user){ pass_on, terminal_ask_secret };
	return keyring_load(k, &in->home, &in->values[OPT_IDENTITY], e);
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
	in->bundle_path = r->path;
	span_copy(span_of(r->bundle.label.says.id), in->bundle_id.text, sizeof in->bundle_id.text);
	in->was_refused = r->has_untrusted_signer;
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
	return reading_find(r, in, name, e) && keys_load(&r->keys, in, e) &&
	       reading_assess(r, in, e);
}

void reading_audit(const struct reading *r, const char *action)
{
	audit_record(action, reading_id(r), r->path.text, "%s",
		     r->is_open[PART_MEMORY] ? "with its memory part" : "");
}
