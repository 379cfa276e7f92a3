#include "collector/store/ledger.h"

#include <sys/file.h>

#include "base/sys/draft.h"
#include "bundle/evidence/schema.h"
#include "collector/memory_claim.h"

static STRUCT_SHAPE(claim_sizes, FIELD(claim_sizes, disk_bytes),
		    FIELD(claim_sizes, unwritten_bytes), FIELD(claim_sizes, staging_bytes));

void claim_release(struct claim *c)
{
	if (c->fd > 0)
		unlinkat(c->folder, c->id, 0);
	fd_release(&c->fd);
	fd_release(&c->folder);
	json_decref(TAKE(c->sizes).unknown);
}

static bool write_sizes(int fd, const struct claim_sizes *sizes, struct err *e)
{
	json_auto_t *record = NULL;

	return (shape_write(&claim_sizes_shape, sizes, &record) || err_memory(e)) &&
	       state_write(fd, record, e);
}

bool claim_open(struct claim *c, const struct store *s, const struct label *about, struct err *e)
{
	SCOPED(draft) record = { 0 };
	struct label brief = *about;

	/* A record has a fixed size, and these members can be long. */
	brief.exe = brief.unit = brief.incident = NULL;
	brief.escrow = (struct texts){ 0 };
	c->sizes = (struct claim_sizes){ 0 };
	if (!about->id || !shape_write(&label_shape, &brief, &c->sizes.unknown))
		return err_memory(e);
	span_copy(span_of(about->id), c->id, sizeof c->id);
	/* The record is locked and written before it has a name, so no reader finds it half made.
	 */
	if (!state_open_folder(s, STATE_ACTIVE, &c->folder, e) ||
	    !draft_open(&record, c->folder, 0600, e) || !io_lock(record.fd, LOCK_EX, 0, e) ||
	    !write_sizes(record.fd, &c->sizes, e) || !draft_name(&record, c->id, DRAFT_NEW, e))
		return false;
	c->fd = TAKE(record.fd);
	return true;
}

void ledger_release(struct ledger *l)
{
	arena_release(&l->arena);
	*l = (struct ledger){ 0 };
}

/* A read that overlaps its owner's write can be torn, so two must agree. */
static json_t *read_steady(int fd)
{
	enum { TRIES = 8 };
	json_t *record = state_read(fd);

	for (int i = 0; i < TRIES; i++) {
		json_auto_t *earlier = record;
		record = state_read(fd);
		if (json_equal(earlier, record))
			break;
	}
	return record;
}

static void add_record(struct ledger *l, int fd)
{
	json_auto_t *record = read_steady(fd);
	struct active_capture capture = { 0 };

	shape_read(&claim_sizes_shape, record, &l->arena, &capture.sizes);
	shape_read(&label_shape, TAKE(capture.sizes.unknown), &l->arena, &capture.label);
	capture.sizes.staging_bytes =
		number_of(memory_claimed_by(text_or(capture.label.id, ""), MEMORY_FOR_STAGE));
	LIST_PUSH(&l->arena, &l->captures, capture);
}

static void read_others(int folder, const char *own_id, struct ledger *out)
{
	SCOPED(strings) names = { 0 };

	ignore_result(io_list(folder, ".", STORE_ENTRIES_MAX, &names, ERR_IGNORED));
	VEC_EACH(name, &names) {
		SCOPED_FD int fd = 0;
		if (strcmp(*name, own_id) == 0 ||
		    !io_open(folder, *name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, &fd, ERR_IGNORED))
			continue;
		if (flock(fd, LOCK_SH | LOCK_NB) == 0)
			unlinkat(folder, *name, 0);
		else
			add_record(out, fd);
	}
}

void ledger_read(const struct store *s, const struct claim *own, struct ledger *out)
{
	SCOPED_FD int folder = 0;

	if (state_open_folder(s, STATE_ACTIVE, &folder, ERR_IGNORED))
		read_others(folder, own ? own->id : "", out);
}

static bool is_published(const struct active_capture *capture, const struct inventory *published)
{
	VEC_EACH(b, published)
		if (stored_may_have_id(b, text_or(capture->label.id, "")))
			return true;
	return false;
}

struct claimed ledger_sum(const struct ledger *l, const struct inventory *published)
{
	struct claimed sum = { 0 };

	VEC_EACH(capture, &l->captures) {
		if (is_published(capture, published))
			continue;
		sum.count++;
		sum.disk_bytes += number_or(capture->sizes.disk_bytes, 0);
		sum.unwritten_bytes += number_or(capture->sizes.unwritten_bytes, 0);
	}
	return sum;
}

void claim_disk(struct claim *c, uint64_t bytes, uint64_t written_bytes)
{
	c->sizes.disk_bytes = number_of(bytes);
	c->sizes.unwritten_bytes = number_of(subtract_capped(bytes, written_bytes));
	if (c->fd > 0)
		ignore_result(write_sizes(c->fd, &c->sizes, ERR_IGNORED));
}
