#include "collector/store/state.h"

#include <sys/file.h>

#include "base/sys/clock.h"
#include "base/sys/draft.h"

#define SAVED_CONFIG "last-good.conf"
#define SAVED_CONFIG_MAX (64 * MIB)
/* A record is locked for one read and one write, so a longer wait is for a suspended process. */
#define RECORD_LOCK_TIMEOUT (3 * SECOND)
enum { RECORD_SIZE = 1024 };

bool state_open_folder(const struct store *s, const char *name, int *out, struct err *e)
{
	if (s->state <= 0)
		return err_set(e, EACCES, "we may not change the store %s", s->path.text);
	mkdirat(s->state, name, 0700);
	return io_open(s->state, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, out, e);
}

json_t *state_read(int fd)
{
	uint8_t text[RECORD_SIZE];
	json_t *record = NULL;
	return reader_read(reader_of_fd(&fd), 0, text, sizeof text, ERR_IGNORED) &&
			       json_parse(SPAN_OF_ARRAY(text), &record, ERR_IGNORED)
		       ? record
		       : json_object();
}

bool state_write(int fd, const json_t *record, struct err *e)
{
	SCOPED(buf) text = { 0 };
	json_format(&text, record, JSON_COMPACT);
	if (text.len > RECORD_SIZE)
		return err_set(e, EFBIG, "a record of the store is too long");
	buf_printf(&text, "%*s", (int)(RECORD_SIZE - text.len), "");
	return buf_check(&text, e) && io_write_at(fd, 0, buf_span(&text), e);
}

void state_record_release(struct state_record *r)
{
	fd_release(&r->fd);
	json_decref(TAKE(r->json));
	arena_release(&r->arena);
}

bool state_record_open(struct state_record *r, const struct store *s, const char *folder,
		       const char *name, struct err *e)
{
	SCOPED_FD int dir = 0;
	if (!state_open_folder(s, folder, &dir, e) ||
	    !io_open(dir, name, O_RDWR | O_CREAT | O_NOFOLLOW, &r->fd, e) ||
	    !io_lock(r->fd, LOCK_EX, deadline_in(RECORD_LOCK_TIMEOUT), e))
		return false;
	r->json = state_read(r->fd);
	return r->json || err_memory(e);
}

void state_record_get(struct state_record *r, const struct shape *shape, void *out)
{
	shape_read(shape, r->json, &r->arena, out);
}

bool state_record_put(const struct state_record *r, const struct shape *shape, const void *value,
		      struct err *e)
{
	json_auto_t *json = NULL;

	if (r->arena.failed || !shape_write(shape, value, &json))
		return err_memory(e);
	return state_write(r->fd, json, e);
}

static void list_folder(const struct store *s, const char *folder, int *dir, struct strings *names)
{
	if (s->state > 0 &&
	    io_open(s->state, folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, dir, ERR_IGNORED))
		ignore_result(io_list(*dir, ".", STORE_ENTRIES_MAX, names, ERR_IGNORED));
}

json_t *state_read_one(const struct store *s, const char *folder, const char *name)
{
	SCOPED_FD int fd = 0;

	return s->state > 0 && !span_has(span_of(name), "/") &&
			       io_open(s->state, path_format("%s/%s", folder, name).text,
				       O_RDONLY | O_NOFOLLOW | O_NONBLOCK, &fd, ERR_IGNORED)
		       ? state_read(fd)
		       : NULL;
}

void state_list(const struct store *s, const char *folder, struct strings *names)
{
	SCOPED_FD int dir = 0;

	list_folder(s, folder, &dir, names);
}

void state_expire(const struct store *s, const char *folder, uint64_t age_ns)
{
	SCOPED_FD int dir = 0;
	SCOPED(strings) names = { 0 };
	const uint64_t oldest_s = subtract_capped(clock_ns(CLOCK_REALTIME), age_ns) / SECOND;
	list_folder(s, folder, &dir, &names);
	VEC_EACH(name, &names) {
		struct stat st;
		if (fstatat(dir, *name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
		    (uint64_t)st.st_mtime < oldest_s)
			unlinkat(dir, *name, 0);
	}
}

static bool read_saved(const struct store *s, struct buf *out, struct err *e)
{
	SCOPED_FD int fd = 0;
	return io_open(s->state, SAVED_CONFIG, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, &fd, e) &&
	       io_read_rest(fd, SAVED_CONFIG_MAX, UNLIMITED, out, e);
}

void state_save_config(const struct store *s, const struct config *c)
{
	SCOPED(buf) saved = { 0 };
	SCOPED(buf) text = { 0 };
	config_format(&text, c);
	if (!text.failed &&
	    !(read_saved(s, &saved, ERR_IGNORED) && span_equal(buf_span(&saved), buf_span(&text))))
		ignore_result(draft_save_at(s->state, SAVED_CONFIG, buf_span(&text), 0600,
					    DRAFT_REPLACE, ERR_IGNORED));
}

bool state_load_config(const struct store *s, struct config *c, struct err *e)
{
	SCOPED(buf) saved = { 0 };
	return read_saved(s, &saved, e) && config_parse(c, buf_span(&saved), SAVED_CONFIG, e);
}
