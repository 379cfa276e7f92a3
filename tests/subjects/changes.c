/* Steps that keep changing the process's memory and its map. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/subjects/subject.h"

enum { REGIONS = 16, DIRECT_REGIONS = 8, READ_WRITE = PROT_READ | PROT_WRITE };
#define REGION_MAX (4 * MEGABYTE)

enum state { AT_REST, CHANGING, READING };

/*
 * Each change of a region is made to its mirror too. That is shared memory, which a capture can
 * copy only while the process is stopped. So in a core of one instant, the two are equal while
 * the region is at rest. cli/mirrors.py reads this table.
 */
static struct region {
	char *memory, *mirror;
	size_t len;
	volatile size_t state;
} regions[REGIONS + DIRECT_REGIONS];

static size_t below(unsigned *seed, size_t limit)
{
	return (size_t)rand_r(seed) % limit;
}

static void map_anew(struct region *r, size_t len)
{
	r->memory = map_memory(len, READ_WRITE, MAP_PRIVATE, -1);
	r->len = len;
	memset(r->mirror, 0, REGION_MAX);
}

static void write_some(struct region *r, unsigned *seed)
{
	for (int i = 0; i < 8; i++) {
		const size_t at = below(seed, r->len);
		r->memory[at] = r->mirror[at] = (char)(1 + below(seed, 255));
	}
}

static void discard(struct region *r, unsigned *seed)
{
	const bool is_whole = below(seed, 4) == 0;
	const size_t start = is_whole ? 0 : below(seed, r->len / PAGE) * PAGE;
	const size_t len = is_whole ? r->len : (1 + below(seed, (r->len - start) / PAGE)) * PAGE;

	require(madvise(r->memory + start, len, MADV_DONTNEED) == 0, "madvise");
	memset(r->mirror + start, 0, len);
}

static size_t any_size(unsigned *seed)
{
	return below(seed, 2) ? REGION_MAX : (1 + below(seed, REGION_MAX / PAGE)) * PAGE;
}

static void replace(struct region *r, unsigned *seed)
{
	require(munmap(r->memory, r->len) == 0, "munmap");
	map_anew(r, any_size(seed));
}

static void resize(struct region *r, unsigned *seed)
{
	const size_t len = any_size(seed);

	r->memory = mremap(r->memory, r->len, len, MREMAP_MAYMOVE);
	require(r->memory != MAP_FAILED, "mremap");
	r->len = len;
	memset(r->mirror + len, 0, REGION_MAX - len);
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is one of a table
static void fork_and_compare(struct region *r, unsigned *seed)
{
	int status = 0;
	const pid_t child = fork();

	(void)seed;
	if (child == 0)
		_exit(memcmp(r->memory, r->mirror, r->len) != 0);
	require(waitpid(child, &status, 0) == child && status == 0, "a child saw other memory");
}

static void set_state(struct region *r, enum state state)
{
	__sync_synchronize();
	r->state = state;
	__sync_synchronize();
}

/* Mostly it writes. Its other changes are those whose letters are in `kinds`. */
static void *change_for_ever(void *kinds)
{
	static const struct {
		char letter;
		void (*make)(struct region *, unsigned *);
	} changes[] = {
		{ 'a', discard }, { 'm', replace }, { 'r', resize }, { 'f', fork_and_compare }
	};

	for (unsigned seed = 1;; usleep(100)) {
		struct region *r = &regions[below(&seed, REGIONS)];
		const size_t n = below(&seed, 40);
		set_state(r, CHANGING);
		if (n < sizeof changes / sizeof *changes && strchr(kinds, changes[n].letter))
			changes[n].make(r, &seed);
		write_some(r, &seed);
		set_state(r, AT_REST);
	}
	return NULL;
}

static void *read_directly(void *unused)
{
	const int fd = open("direct", O_RDONLY | O_DIRECT);
	char *file = map_memory(2 * REGION_MAX, READ_WRITE, MAP_PRIVATE, -1);

	require(pread(fd, file, 2 * REGION_MAX, 0) == 2 * REGION_MAX, "direct");
	for (unsigned seed = 2;;) {
		struct region *r = &regions[REGIONS + below(&seed, DIRECT_REGIONS)];
		const size_t at = below(&seed, REGION_MAX / PAGE) * PAGE;
		set_state(r, CHANGING);
		memcpy(r->mirror, file + at, r->len);
		set_state(r, READING);
		require(pread(fd, r->memory, r->len, (off_t)at) == (ssize_t)r->len,
			"a direct read");
		set_state(r, AT_REST);
	}
	return unused;
}

/*
 * The letters are for madvise, mmap, mremap and fork, and 'd' for direct reads of 8 MiB of the file
 * "direct". It prints where its table is.
 */
static void start_changes(const char *kinds)
{
	for (struct region *r = regions; r < regions + REGIONS + DIRECT_REGIONS; r++) {
		r->mirror = map_memory(REGION_MAX, READ_WRITE, MAP_SHARED, -1);
		map_anew(r, r < regions + REGIONS ? REGION_MAX : REGION_MAX / 4);
		memset(r->memory, 'x', r->len);
		memset(r->mirror, 'x', r->len);
	}
	printf("%p %d\n", (void *)regions, REGIONS + DIRECT_REGIONS);
	if (strcmp(kinds, "d") != 0)
		start_thread(change_for_ever, strdup(kinds));
	if (strchr(kinds, 'd'))
		start_thread(read_directly, NULL);
}

/* The text is in memory only while it is in a mapping that must not be dumped. */
static void *hide_briefly(void *path)
{
	for (;;) {
		char *page = map_memory(PAGE, READ_WRITE, MAP_PRIVATE, -1);
		require(madvise(page, PAGE, MADV_DONTDUMP) == 0, "madvise");
		read_text(path, page, PAGE);
		usleep(300);
		require(munmap(page, PAGE) == 0, "munmap");
	}
	return NULL;
}

static void start_hiding(const char *path)
{
	start_thread(hide_briefly, strdup(path));
}

const struct step change_steps[] = {
	{ "changes", start_changes },
	{ "hide-briefly", start_hiding },
	{ NULL, NULL },
};
