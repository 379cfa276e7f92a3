#include "collector/store/recorder.h"

#include <fcntl.h>
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/data/shape.h"
#include "bundle/hash.h"

#define ROOTS_FOLDER "/run/inquest"

enum { RINGS_MAX = 1 << 16, KEY_LEN = 24 };

struct path recorder_process_name(uint64_t pid, uint64_t start_ticks)
{
	return path_format("pid %lu, started at tick %lu", pid, start_ticks);
}

/* Root may be unable to write /run, in a container or a user namespace. */
static bool uses_roots_folder(void)
{
	return geteuid() == 0 &&
	       (access(ROOTS_FOLDER, W_OK) == 0 || access("/run", W_OK) == 0 || errno == ENOENT);
}

static struct path usual_folder(void)
{
	return uses_roots_folder() ? path_format(ROOTS_FOLDER)
				   : path_format("/dev/shm/inquest-history-%u", geteuid());
}

static bool open_folder(const char *path, int *out, struct err *e)
{
	SCOPED_FD int folder = 0;
	struct stat st;

	if (!io_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, &folder, e))
		return false;
	if (fstat(folder, &st) != 0 || st.st_uid != geteuid() || st.st_mode & (S_IWGRP | S_IWOTH))
		return err_set(e, EPERM,
			       "others can change %s, which is for the flight recorder; delete it",
			       path);
	*out = TAKE(folder);
	return true;
}

/* Anyone can take a name in /dev/shm, so our folders there are told by their owner. */
static void list_own_folders(struct strings *out)
{
	glob_t found = { 0 };

	glob(path_format("%s%s", usual_folder().text, uses_roots_folder() ? "" : "*").text, 0, NULL,
	     &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		SCOPED_FD int folder = 0;
		if (open_folder(found.gl_pathv[i], &folder, ERR_IGNORED))
			ignore_result(strings_add(out, span_of(found.gl_pathv[i]), ERR_IGNORED));
	}
	globfree(&found);
}

static bool make_folder(int *folder, struct err *e)
{
	const struct path usual = usual_folder();
	SCOPED(strings) own = { 0 };

	if (!io_make_folders(usual.text, 0700, e))
		return false;
	if (uses_roots_folder())
		return open_folder(usual.text, folder, e);
	list_own_folders(&own);
	if (own.len > 0)
		return open_folder(own.items[0], folder, e);
	struct path other = path_format("%s.XXXXXX", usual.text);
	return mkdtemp(other.text) ? open_folder(other.text, folder, e)
				   : err_errno(e, "cannot make a folder beside %s", usual.text);
}

static bool open_live(int folder, const char *name, int *fd)
{
	struct stat st;

	if (!io_open(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, fd, ERR_IGNORED))
		return false;
	if (flock(*fd, LOCK_SH | LOCK_NB) != 0)
		return true;
	if (fstat(*fd, &st) == 0 && st.st_size > 0) /* an empty one may be about to be locked */
		unlinkat(folder, name, 0);
	return false;
}

bool recorder_open(int *folder, struct err *e)
{
	SCOPED(strings) names = { 0 };

	if (!make_folder(folder, e) || !io_list(*folder, ".", RINGS_MAX, &names, e))
		return false;
	VEC_EACH(name, &names) {
		SCOPED_FD int fd = 0;
		open_live(*folder, *name, &fd);
	}
	return true;
}

bool ring_open(struct ring *r, int folder, const char *target, size_t capacity, struct err *e)
{
	*r = (struct ring){ .capacity = capacity };
	snprintf(r->name, sizeof r->name, "%.*s.%d", KEY_LEN, hash_of(span_of(target)).hex,
		 getpid());
	if (!io_open(folder, r->name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, &r->fd, e))
		return false;
	return (flock(r->fd, LOCK_EX) == 0 &&
		fallocate(r->fd, 0, 0, (off_t)(capacity * sizeof(struct sample))) == 0) ||
	       err_errno(e, "cannot make room for its history");
}

void ring_add(struct ring *r, const struct sample *s)
{
	if (r->fd > 0)
		ignore_result(io_write_at(r->fd, r->written++ % r->capacity * sizeof *s,
					  SPAN(s, sizeof *s), ERR_IGNORED));
}

void ring_delete(struct ring *r, int folder)
{
	if (r->fd > 0)
		unlinkat(folder, r->name, 0);
	fd_release(&r->fd);
}

static int by_time(const void *a, const void *b)
{
	return compare_u64(((const struct sample *)a)->monotonic_ns,
			   ((const struct sample *)b)->monotonic_ns);
}

static struct real value_of(const struct sample *s, enum metric m)
{
	const double value = s->values[m];
	const bool is_whole = metric_of(m)->unit == UNIT_BYTES || metric_of(m)->unit == UNIT_COUNT;

	if (!(value >= 0 && value < 1e18))
		return (struct real){ 0 };
	return (struct real){ true, is_whole, is_whole ? value : round(value * 100) / 100 };
}

static void describe(struct evidence *ev, const struct sample *samples, size_t count)
{
	struct history *history = &ev->history;

	history->monotonic_ns.is_known = true;
	history->series.unknown = shape_empty_object(&ev->arena);
	for (size_t i = 0; i < count; i++)
		LIST_PUSH(&ev->arena, &history->monotonic_ns, samples[i].monotonic_ns);
	for (enum metric m = 0; m < METRIC_COUNT; m++) {
		bool has_any = false;
		for (size_t i = 0; i < count; i++)
			has_any = has_any || value_of(&samples[i], m).is_known;
		for (size_t i = 0; has_any && i < count; i++)
			LIST_PUSH(&ev->arena, &history->series.of[m], value_of(&samples[i], m));
	}
}

static void list_rings(struct strings *out)
{
	SCOPED(strings) folders = { 0 };

	list_own_folders(&folders);
	VEC_EACH(folder, &folders) {
		SCOPED(strings) names = { 0 };
		ignore_result(io_list(AT_FDCWD, *folder, RINGS_MAX, &names, ERR_IGNORED));
		VEC_EACH(name, &names)
			ignore_result(
				strings_add(out, span_of(path_format("%s/%s", *folder, *name).text),
					    ERR_IGNORED));
	}
}

static bool attach_ring(const struct strings *rings, struct span target, struct evidence *ev)
{
	const struct hash key = hash_of(target);

	VEC_EACH(path, rings) {
		SCOPED_FD int fd = 0;
		size_t got = 0, unused = 0;
		if (strncmp(path_name(*path), key.hex, KEY_LEN) != 0 ||
		    !open_live(AT_FDCWD, *path, &fd))
			continue;
		SCOPED_FREE struct sample *samples = calloc(RING_SAMPLES_MAX, sizeof *samples);
		if (!samples || !io_read(fd, samples, RING_SAMPLES_MAX * sizeof *samples, UNLIMITED,
					 &got, ERR_IGNORED))
			continue;
		const size_t count = got / sizeof *samples;
		vec_sort(samples, count, sizeof *samples, by_time);
		while (unused < count && samples[unused].monotonic_ns == 0)
			unused++;
		ev->history.target = arena_text(&ev->arena, target);
		describe(ev, samples + unused, count - unused);
		return true;
	}
	return false;
}

void recorder_attach(struct evidence *ev)
{
	const struct path process =
		recorder_process_name(ev->process.pid.value, ev->process.start_ticks.value);
	SCOPED(strings) rings = { 0 };

	list_rings(&rings);
	if (rings.len == 0 || attach_ring(&rings, span_of(ev->capture.trigger.target), ev) ||
	    attach_ring(&rings, span_of(process.text), ev))
		return;
	struct span path = span_of(ev->process.cgroup);
	while (path.len > 0 && !attach_ring(&rings, path, ev))
		span_cut_last(&path, '/');
	if (path.len == 0)
		attach_ring(&rings, span_of("/"), ev);
}
