#include "collector/store/removal.h"

#include <sys/file.h>

#include "base/sys/clock.h"
#include "base/sys/draft.h"
#include "collector/audit.h"
#include "collector/store/state.h"

#define REWRITE_TIMEOUT (2 * MINUTE)

bool store_is_pinned(const struct store *s, const char *name)
{
	return s->state > 0 && faccessat(s->state, path_format(STATE_PINS "/%s", name).text, F_OK,
					 AT_SYMLINK_NOFOLLOW) == 0;
}

bool store_is_shipped(const struct store *s, const char *name)
{
	json_auto_t *marks = state_read_one(s, STATE_SHIPPED, name);
	return json_object_size(marks) > 0;
}

bool store_set_pinned(const struct store *s, const char *name, bool pinned, struct err *e)
{

	SCOPED_FD int bundle = 0;
	SCOPED_FD int pins = 0;
	SCOPED_FD int pin = 0;
	struct file_id still_there;

	if (!store_open_file(s, name, &bundle, e) ||
	    !io_lock(bundle, LOCK_SH, deadline_in(REWRITE_TIMEOUT), e) ||
	    !io_identify(s->dir, name, &still_there, e) ||
	    !state_open_folder(s, STATE_PINS, &pins, e))
		return false;
	if (pinned ? !io_open(pins, name, O_WRONLY | O_CREAT | O_NOFOLLOW, &pin, e)
		   : unlinkat(pins, name, 0) != 0 && errno != ENOENT)
		return pinned ? false : err_errno(e, "cannot unpin it");
	struct stored named = { 0 };
	stored_read_name(name, &named);
	audit_record(pinned ? "pin" : "unpin", named.short_id,
		     path_format("%s/%s", s->path.text, name).text, "%s", "");
	return fsync(pins) == 0 || err_errno(e, "cannot flush the pin to disk");
}

bool store_check_unpinned(const struct store *s, const char *name, struct err *e)
{
	return !store_is_pinned(s, name) ||
	       err_set(e, EBUSY, "it is pinned; 'inquest unpin' it first");
}

bool store_open_exclusive(const struct store *s, const char *name, int *fd, struct err *e)
{
	/* A pin is made under a shared lock on the bundle, so none can appear after this check. */
	const bool is_taken = store_take_file(s, name, fd, e);

	return store_check_unpinned(s, name, e) && is_taken;
}

bool store_remove(const struct store *s, const char *name, const char *why, struct err *e)
{
	SCOPED_FD int fd = 0;
	struct stored bundle = { 0 };
	stored_read_name(name, &bundle);
	if (!store_open_exclusive(s, name, &fd, e))
		return false;
	if (unlinkat(s->dir, name, 0) != 0)
		return err_errno(e, "cannot delete it");
	unlinkat(s->state, path_format(STATE_SHIPPED "/%s", name).text, 0);
	audit_record("delete", bundle.short_id, path_format("%s/%s", s->path.text, name).text, "%s",
		     why);
	return true;
}

bool store_replace(const struct store *s, const char *name, const struct bundle *b,
		   const struct handover *h, const struct signer *signer, struct err *e)
{
	SCOPED(draft) draft = { 0 };
	struct stat old;

	if (!draft_open(&draft, s->dir, 0600, e) ||
	    !handover_write(b, h, signer, (struct sink){ .fd = draft.fd }, e))
		return false;
	if (fstat(b->fd, &old) != 0)
		return err_errno(e, "cannot examine it");
	/* These fail only on a file system that has no owners or modes. */
	if (fchown(draft.fd, old.st_uid, old.st_gid) == 0)
		fchmod(draft.fd, old.st_mode & 0777);
	futimens(draft.fd, (const struct timespec[]){ old.st_mtim, old.st_mtim });
	return draft_publish(&draft, name, DRAFT_REPLACE, e);
}
