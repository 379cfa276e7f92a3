/*
 * Usage: loading STEP...
 * Loads and moves code in unusual ways, and then faults: in the last library that it has loaded, or
 * else in itself.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAGE = 4096, ARCHIVE_OFFSET = 2 * PAGE };

static __attribute__((noinline)) int own_inner(const int *pointer)
{
	return *(const volatile int *)pointer + 1;
}

static int (*volatile target)(const int *) = own_inner;

static void require(int holds, const char *what)
{
	if (holds)
		return;
	perror(what);
	exit(2);
}

static int protection_of(const ElfW(Phdr) * p)
{
	return PROT_READ | (p->p_flags & PF_X ? PROT_EXEC : 0) |
	       (p->p_flags & PF_W ? PROT_WRITE : 0);
}

static void load(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	require(library != NULL, path);
	target = (int (*)(const int *))dlsym(library, "leaf_entry");
}

/* Loads lib/0.so and so on, but goes on calling the library from before. */
static void load_many(const char *count)
{
	char path[64];

	for (long n = strtol(count, NULL, 10); n > 0; n--) {
		snprintf(path, sizeof path, "lib/%ld.so", n);
		require(dlopen(path, RTLD_NOW) != NULL, path);
	}
}

/* The kernel puts the mapping just below the newest library. */
static void map_as_data(const char *path)
{
	const int fd = open(path, O_RDONLY);
	struct stat st;

	require(fstat(fd, &st) == 0 &&
			mmap(NULL, (size_t)st.st_size, PROT_READ, MAP_PRIVATE, fd, 0) != MAP_FAILED,
		path);
}

static void load_from_archive(const char *path)
{
	const int fd = open(path, O_RDONLY);
	char *base = mmap(NULL, 1 << 21, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ElfW(Ehdr) header;
	ElfW(Phdr) p;

	require(pread(fd, &header, sizeof header, ARCHIVE_OFFSET) > 0, path);
	for (size_t n = 0; n < header.e_phnum; n++) {
		require(pread(fd, &p, sizeof p,
			      (off_t)(ARCHIVE_OFFSET + header.e_phoff + n * sizeof p)) > 0,
			path);
		if (p.p_type == PT_LOAD)
			require(mmap(base + p.p_vaddr / PAGE * PAGE, p.p_filesz + p.p_vaddr % PAGE,
				     protection_of(&p), MAP_PRIVATE | MAP_FIXED, fd,
				     (off_t)(ARCHIVE_OFFSET + p.p_offset / PAGE * PAGE)) !=
					MAP_FAILED,
				path);
	}
	target = (int (*)(const int *))(base + header.e_entry);
}

struct moving {
	const char *name;
	unsigned flags; /* of the segments to move */
};

static int move_segments(struct dl_phdr_info *object, size_t size, void *context)
{
	const struct moving *m = context;

	(void)size;
	if (strcmp(object->dlpi_name, m->name) != 0)
		return 0;
	for (const ElfW(Phdr) *p = object->dlpi_phdr; p < object->dlpi_phdr + object->dlpi_phnum;
	     p++) {
		if (p->p_type != PT_LOAD || !(p->p_flags & m->flags))
			continue;
		// NOLINTNEXTLINE(performance-no-int-to-ptr)
		void *at = (void *)((object->dlpi_addr + p->p_vaddr) / PAGE * PAGE);
		const size_t len = (p->p_vaddr % PAGE + p->p_memsz + PAGE - 1) / PAGE * PAGE;
		void *copy =
			mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		require(mprotect(memcpy(copy, at, len), len, protection_of(p)) == 0 &&
				mremap(copy, len, len, MREMAP_MAYMOVE | MREMAP_FIXED, at) == at,
			"mremap");
	}
	return 1;
}

/* As libhugetlbfs does. The program's own name is empty. */
static void move_code(const char *name)
{
	require(dl_iterate_phdr(move_segments, &(struct moving){ name, PF_X }), name);
}

static void move_all(const char *name)
{
	require(dl_iterate_phdr(move_segments, &(struct moving){ name, PF_R }), name);
}

static void map_code(const char *path)
{
	const int fd = open(path, O_RDONLY);

	require(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0),
		     fd, 0) != MAP_FAILED,
		path);
}

static void set_filter(const char *filter)
{
	require(write(open("/proc/self/coredump_filter", O_WRONLY), filter, strlen(filter)) > 0,
		"filter");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*take)(const char *value);
	} steps[] = { { "load=", load },	   { "many=", load_many },
		      { "data=", map_as_data },	   { "archive=", load_from_archive },
		      { "move-code=", move_code }, { "move-all=", move_all },
		      { "code=", map_code },	   { "filter=", set_filter } };

	for (int n = 1; n < argc; n++)
		for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
			if (strncmp(argv[n], steps[i].name, strlen(steps[i].name)) == 0)
				steps[i].take(argv[n] + strlen(steps[i].name));
	return target(NULL) + 1;
}
