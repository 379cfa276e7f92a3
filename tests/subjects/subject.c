#include "tests/subjects/subject.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char **steps_left;

void fail(const char *what)
{
	perror(what);
	_exit(99);
}

size_t number(const char *value)
{
	return strtoul(value, NULL, 0);
}

pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 64 * PAGE);
	require(pthread_create(&thread, &small, run, argument) == 0, "pthread_create");
	pthread_detach(thread);
	return thread;
}

void read_text(const char *path, char *into, size_t size)
{
	const int fd = open(path, O_RDONLY);
	const ssize_t len = read(fd, into, size - 1);

	require(len >= 0, path);
	into[len] = '\0';
	close(fd);
}

void *map_memory(size_t size, int protection, int flags, int fd)
{
	void *memory = mmap(NULL, size, protection, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	require(memory != MAP_FAILED, "mmap");
	return memory;
}

static const struct step *find_step(const char *word)
{
	const struct step *const tables[] = { fault_steps,   memory_steps, thread_steps,
					      process_steps, check_steps,  fuse_steps,
					      work_steps,    call_steps,   claim_steps,
					      change_steps };
	const size_t len = strcspn(word, "=");

	for (size_t i = 0; i < sizeof tables / sizeof(const struct step *); i++)
		for (const struct step *step = tables[i]; step->name; step++)
			if (strlen(step->name) == len && strncmp(step->name, word, len) == 0)
				return step;
	fprintf(stderr, "subject: there is no step %s\n", word);
	_exit(99);
}

NOINLINE void take_steps(void)
{
	while (*steps_left && strcmp(*steps_left, "--") != 0) {
		const char *word = *steps_left++;
		find_step(word)->take(strchr(word, '=') ? strchr(word, '=') + 1 : "");
	}
	exit(0);
}

int main(int argc, char **argv)
{
	(void)argc;
	steps_left = argv + 1;
	setvbuf(stdout, NULL, _IOLBF, 0);
	take_steps();
}
