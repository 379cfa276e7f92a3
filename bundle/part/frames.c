#include "bundle/part/frames.h"

#include "base/sys/parallel.h"

/* Larger frames compress no better at this level, and cost memory in every thread. */
#define FRAME_SIZE MIB
/* A hash table that fits the first-level cache is a tenth faster, and no worse on heaps. */
enum { COMPRESSION_LEVEL = 1, HASH_LOG = 12 };

static bool read_span(void *context, uint64_t offset, uint8_t *into, size_t *len, struct err *e)
{
	return reader_read(reader_of_span(context), offset, into, *len, e);
}

struct source source_of_span(struct span *bytes)
{
	return (struct source){ .read = read_span, .context = bytes };
}

static void frame_tools_release(struct frame_tools *t)
{
	ZSTD_freeCCtx(t->zstd);
	buf_release(&t->plain);
	buf_release(&t->packed);
	payload_batch_release(&t->batch);
	*t = (struct frame_tools){ 0 };
}

void frame_writer_release(struct frame_writer *w)
{
	payload_writer_release(&w->payload);
	seek_table_release(&w->table);
	frame_tools_release(&w->open);
}

uint64_t frames_position(const struct frame_writer *w)
{
	return seek_table_plain_size(&w->table) + w->open.plain.len;
}

static bool pack(struct frame_tools *t, struct err *e)
{
	if (!t->zstd && (t->zstd = ZSTD_createCCtx())) {
		ZSTD_CCtx_setParameter(t->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
		ZSTD_CCtx_setParameter(t->zstd, ZSTD_c_hashLog, HASH_LOG);
	}
	buf_truncate(&t->packed, 0);
	if (!t->zstd || t->plain.failed ||
	    !buf_extend(&t->packed, ZSTD_compressBound(t->plain.len)))
		return err_memory(e);
	const size_t len =
		ZSTD_compress2(t->zstd, t->packed.data, t->packed.len, t->plain.data, t->plain.len);
	if (ZSTD_isError(len))
		return err_set(e, ENOMEM, "cannot compress: %s", ZSTD_getErrorName(len));
	buf_truncate(&t->packed, len);
	return true;
}

/* The one step that frames must take in order. */
static bool commit(struct frame_writer *w, struct frame_tools *t, struct err *e)
{
	return seek_table_add(&w->table, t->plain.len, t->packed.len, e) &&
	       payload_append(&w->payload, buf_span(&t->packed), false, &t->batch, e);
}

bool frames_close(struct frame_writer *w, struct err *e)
{
	struct frame_tools *t = &w->open;
	if (t->plain.len > 0 &&
	    (!pack(t, e) || !commit(w, t, e) || !payload_write(&w->payload, &t->batch, e)))
		return false;
	buf_truncate(&t->plain, 0);
	return buf_check(&t->plain, e);
}

bool frames_add_packed(struct frame_writer *w, struct span frame, struct err *e)
{
	return seek_table_add(&w->table, ZSTD_getFrameContentSize(frame.data, frame.len), frame.len,
			      e) &&
	       payload_append(&w->payload, frame, false, &w->open.batch, e) &&
	       payload_write(&w->payload, &w->open.batch, e);
}

bool frames_write(struct frame_writer *w, struct span bytes, struct err *e)
{
	while (bytes.len > 0) {
		if (w->open.plain.len >= FRAME_SIZE && !frames_close(w, e))
			return false;
		const struct span piece = span_slice(bytes, 0, FRAME_SIZE - w->open.plain.len);
		buf_add(&w->open.plain, piece);
		bytes = span_from(bytes, piece.len);
	}
	return buf_check(&w->open.plain, e);
}

/* A step that frames take one at a time, in the order of their numbers. */
enum step { STEP_READ, STEP_COMMIT, STEP_COUNT };

struct copy {
	struct frame_writer *writer;
	struct source source;
	uint64_t len;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t turn[STEP_COUNT]; /* the frame that may take each step */
	bool failed;
	atomic_bool source_ended;
};

/* False if another thread has failed, and will say why. */
static bool await_turn(struct copy *c, enum step step, uint64_t frame)
{
	pthread_mutex_lock(&c->lock);
	while (c->turn[step] != frame && !c->failed)
		pthread_cond_wait(&c->changed, &c->lock);
	const bool ours = !c->failed;
	pthread_mutex_unlock(&c->lock);
	return ours;
}

static bool end_turn(struct copy *c, enum step step, bool worked)
{
	pthread_mutex_lock(&c->lock);
	c->turn[step] += worked;
	c->failed = c->failed || !worked;
	pthread_cond_broadcast(&c->changed);
	pthread_mutex_unlock(&c->lock);
	return worked;
}

/* Adds the `len` bytes at `offset` to `plain`. */
static bool fill(struct copy *c, uint64_t offset, size_t len, struct buf *plain, struct err *e)
{
	uint8_t *into = buf_extend(plain, len);
	if (!into)
		return err_memory(e);
	size_t got = c->source.sequential && atomic_load(&c->source_ended) ? 0 : len;
	if (got > 0 && !c->source.read(c->source.context, offset, into, &got, e))
		return false;
	if (got < len) {
		memset(into + got, 0, len - got);
		atomic_store(&c->source_ended, c->source.sequential);
	}
	return true;
}

static bool copy_frames(struct tasks *tasks, void *context, struct err *e)
{
	struct copy *c = context;
	SCOPED(frame_tools) t = { 0 };
	for (uint64_t n = 0; !atomic_load(&c->source_ended) && tasks_take(tasks, &n);) {
		if (c->source.sequential && !await_turn(c, STEP_READ, n))
			break;
		const uint64_t offset = n * FRAME_SIZE;
		buf_truncate(&t.plain, 0);
		if (!end_turn(c, STEP_READ,
			      fill(c, offset, MIN(c->len - offset, FRAME_SIZE), &t.plain, e)))
			return false;
		if (!pack(&t, e))
			return end_turn(c, STEP_COMMIT, false);
		if (!await_turn(c, STEP_COMMIT, n))
			break;
		if (!end_turn(c, STEP_COMMIT, commit(c->writer, &t, e)) ||
		    !payload_write(&c->writer->payload, &t.batch, e))
			return false;
	}
	return true;
}

/*
 * A stream can end far short of its size, so one compressed frame of zeros is written many times.
 */
static bool write_zeros(struct frame_writer *w, uint64_t len, struct err *e)
{
	struct frame_tools *t = &w->open;
	if (len >= FRAME_SIZE_MAX) {
		buf_add_zeros(&t->plain, FRAME_SIZE_MAX);
		if (!pack(t, e))
			return false;
		for (; len >= FRAME_SIZE_MAX; len -= FRAME_SIZE_MAX)
			if (!commit(w, t, e) || !payload_write(&w->payload, &t->batch, e))
				return false;
		buf_truncate(&t->plain, 0);
	}
	buf_add_zeros(&t->plain, len);
	return frames_close(w, e);
}

bool frames_copy(struct frame_writer *w, struct source source, uint64_t len, struct err *e)
{
	struct copy c = {
		w, source, len, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .failed = false
	};
	if (w->open.plain.len + len > FRAME_SIZE && !frames_close(w, e))
		return false;
	if (len <= FRAME_SIZE)
		return fill(&c, 0, len, &w->open.plain, e);
	frame_tools_release(&w->open); /* the workers have their own */
	const unsigned workers = w->payload.sink.workers_max;
	return parallel_run_on(workers > 0 ? workers : PARALLEL_MAX, divide_up(len, FRAME_SIZE),
			       copy_frames, &c, e) &&
	       write_zeros(w, subtract_capped(len, c.turn[STEP_COMMIT] * FRAME_SIZE), e);
}

bool frames_finish(struct frame_writer *w, struct span bytes, struct err *e)
{
	if (!frames_close(w, e))
		return false;
	buf_add(&w->open.plain, bytes);
	if (!frames_close(w, e))
		return false;
	SCOPED(buf) table = { 0 };
	seek_table_format(&table, &w->table);
	return buf_check(&table, e) &&
	       payload_append(&w->payload, buf_span(&table), true, &w->open.batch, e) &&
	       payload_write(&w->payload, &w->open.batch, e);
}
