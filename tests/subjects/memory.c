/* Steps that fill or map memory. Sizes are in MiB. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/subjects/subject.h"

enum { READ_WRITE = PROT_READ | PROT_WRITE };

struct record {
	struct record *next;
	uint64_t id;
	uint32_t price, flags;
	char name[32];
};

/* The tests read these in gdb. */
struct record *records;
char *secret, *noise;
uint64_t *last_word, *fragments;
uint8_t *islands;

static uint64_t next_random(void)
{
	static uint64_t state = UINT64_C(88172645463325252);

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state;
}

/* Small records, which zstd -1 shrinks about 4.7 times. */
static void fill_heap(const char *value)
{
	static const char *const kinds[] = { "customer/", "order/", "invoice/", "session/" };

	for (size_t i = 0; i < number(value) * MEGABYTE / 64; i++) {
		struct record *r = malloc(sizeof *r);
		uint64_t random = next_random();
		require(r != NULL, "malloc");
		*r = (struct record){
			records, i, (uint32_t)(random % 50000), (uint32_t)(random >> 60), { 0 }
		};
		char *at = stpcpy(r->name, kinds[random >> 20 & 3]);
		for (random >>= 24; at < r->name + 14; random >>= 4)
			*at++ = "0123456789abcdef"[random & 15];
		records = r;
	}
}

static void fill_noise(const char *value)
{
	const size_t size = number(value) * MEGABYTE;
	uint64_t *words = map_memory(size, READ_WRITE, MAP_PRIVATE, -1);

	for (size_t i = 0; i < size / sizeof *words; i++)
		words[i] = next_random();
	noise = (char *)words;
}

static void mark_end(char *memory, size_t size)
{
	last_word = (uint64_t *)(void *)(memory + size) - 1;
	*last_word = UINT64_C(0x1122334455667788);
}

static void touch_zeros(const char *value)
{
	const size_t size = number(value) * MEGABYTE;

	mark_end(map_memory(size, READ_WRITE, MAP_PRIVATE | MAP_POPULATE, -1), size);
}

static void reserve(const char *value)
{
	const size_t size = number(value) * MEGABYTE;

	mark_end(map_memory(size, READ_WRITE, MAP_PRIVATE | MAP_NORESERVE, -1), size);
}

/* In 64 GiB, only the bytes on either side of each power of two are set, to its exponent. */
static void make_islands(const char *value)
{
	(void)value;
	islands = map_memory(UINT64_C(1) << 36, READ_WRITE, MAP_PRIVATE | MAP_NORESERVE, -1);
	for (uint8_t power = 12; power < 36; power++)
		memset(islands + (UINT64_C(1) << power) - 1, power, 2);
}

/* `value` MiB of pages, with a hole after each. The first word of a page is its number, from 1. */
static void fragment(const char *value)
{
	const size_t pages = number(value) * MEGABYTE / PAGE;

	fragments = map_memory(2 * pages * PAGE, READ_WRITE, MAP_PRIVATE | MAP_NORESERVE, -1);
	require(madvise(fragments, 2 * pages * PAGE, MADV_NOHUGEPAGE) == 0, "madvise");
	for (size_t i = 0; i < pages; i++)
		fragments[2 * i * PAGE / sizeof *fragments] = i + 1;
}

static void reserve_shared(const char *value)
{
	const size_t size = number(value) * MEGABYTE;

	mark_end(map_memory(size, READ_WRITE, MAP_SHARED | MAP_NORESERVE, -1), size);
}

/* Shared memory that has data, none of which the process has mapped in. */
static void drop_shared(const char *value)
{
	const size_t size = number(value) * MEGABYTE;
	char *memory = map_memory(size, READ_WRITE, MAP_SHARED | MAP_POPULATE, -1);

	mark_end(memory, size);
	require(madvise(memory, size, MADV_DONTNEED) == 0, "madvise");
}

/* A private mapping of a memfd that is all holes, but for the last page. */
static void reserve_memfd(const char *value)
{
	const size_t size = number(value) * MEGABYTE;
	const int fd = memfd_create("holes", 0);

	require(ftruncate(fd, (off_t)size) == 0, "ftruncate");
	mark_end(map_memory(size, READ_WRITE, MAP_PRIVATE, fd), size);
}

static void keep_secret(const char *path)
{
	secret = malloc(PAGE);
	require(secret != NULL, "malloc");
	read_text(path, secret, PAGE);
}

static void keep_advised(const char *path, int advice)
{
	secret = map_memory(PAGE, READ_WRITE, MAP_PRIVATE, -1);
	require(madvise(secret, PAGE, advice) == 0, "madvise");
	read_text(path, secret, PAGE);
}

static void keep_undumped(const char *path)
{
	keep_advised(path, MADV_DONTDUMP);
}

static void keep_unforked(const char *path)
{
	keep_advised(path, MADV_DONTFORK);
}

static void keep_wiped(const char *path)
{
	keep_advised(path, MADV_WIPEONFORK);
}

static void keep_shared(const char *path)
{
	secret = map_memory(PAGE, READ_WRITE, MAP_SHARED, -1);
	read_text(path, secret, PAGE);
}

/* Makes `value` mappings that the kernel cannot merge. */
static void make_mappings(const char *value)
{
	char *memory =
		map_memory(number(value) * PAGE, READ_WRITE, MAP_PRIVATE | MAP_NORESERVE, -1);

	for (size_t i = 1; i < number(value); i += 2)
		require(mprotect(memory + i * PAGE, PAGE, PROT_NONE) == 0, "mprotect");
	mark_end(memory, PAGE);
}

static char *marked(int flags, int fd)
{
	char *memory = map_memory(16 * PAGE, READ_WRITE, flags, fd);

	memset(memory + PAGE, 'x', PAGE);
	memory[5 * PAGE] = memory[9 * PAGE]; /* page 9 is read, never written */
	return memory;
}

static int sized(int fd, size_t pages)
{
	require(fd >= 0 && ftruncate(fd, (off_t)(pages * PAGE)) == 0 &&
			pwrite(fd, "file", 4, (off_t)(3 * PAGE)) == 4,
		"a file to map");
	return fd;
}

/* One of each kind of mapping. Its files go in the folder `value`. */
static void map_variety(const char *value)
{
	char path[256];

	snprintf(path, sizeof path, "%s/mapped-file", value);
	const int file =
		sized(open(path, O_RDWR | O_CREAT, 0600), 12); /* the mappings reach past its end */
	marked(MAP_PRIVATE, -1);
	marked(MAP_SHARED, -1);
	marked(MAP_PRIVATE, file);
	marked(MAP_SHARED, file);
	marked(MAP_SHARED, sized(memfd_create("scratch", 0), 16));
	marked(MAP_SHARED, sized(open(value, O_RDWR | O_TMPFILE, 0600), 12));
	marked(MAP_PRIVATE, open("/dev/zero", O_RDWR));
	mprotect(marked(MAP_PRIVATE, -1), 16 * PAGE, PROT_NONE);
	mprotect(marked(MAP_PRIVATE, -1), 16 * PAGE, PROT_WRITE);
	madvise(marked(MAP_PRIVATE, -1), 16 * PAGE, MADV_DONTDUMP);
	map_memory(4 * PAGE, PROT_READ, MAP_PRIVATE, file);
}

static void *leak_for_ever(void *rate)
{
	for (;;) {
		map_memory(MEGABYTE, READ_WRITE, MAP_PRIVATE | MAP_POPULATE, -1);
		usleep((useconds_t)(1000000 / number(rate)));
	}
	return NULL;
}

/* Leaks `value` MiB a second. */
static void leak(const char *value)
{
	start_thread(leak_for_ever, strdup(value));
}

const struct step memory_steps[] = {
	{ "heap", fill_heap },
	{ "noise", fill_noise },
	{ "zeros", touch_zeros },
	{ "reserve", reserve },
	{ "reserve-shared", reserve_shared },
	{ "dropped-shared", drop_shared },
	{ "reserve-memfd", reserve_memfd },
	{ "fragments", fragment },
	{ "islands", make_islands },
	{ "secret", keep_secret },
	{ "undumped", keep_undumped },
	{ "unforked", keep_unforked },
	{ "wiped", keep_wiped },
	{ "shared", keep_shared },
	{ "mappings", make_mappings },
	{ "variety", map_variety },
	{ "leak", leak },
	{ NULL, NULL },
};
