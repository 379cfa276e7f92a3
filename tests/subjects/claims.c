/* Steps that take what only one process can have at a time. Each fails if another has it. */
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/subjects/subject.h"

static int map_file(const char *path)
{
	const int fd = open(path, O_RDWR | O_CREAT, 0600);

	require(ftruncate(fd, PAGE) == 0, path);
	map_memory(PAGE, PROT_READ, MAP_SHARED, fd);
	return fd;
}

/* The mapping alone keeps the lock. */
static void flock_mapped_file(const char *path)
{
	const int fd = map_file(path);

	require(flock(fd, LOCK_EX | LOCK_NB) == 0, "flock");
	close(fd);
}

static void lock_mapped_file(const char *path)
{
	require(fcntl(map_file(path), F_SETLK, &(struct flock){ .l_type = F_WRLCK }) == 0, "fcntl");
}

/* As PostgreSQL does, it refuses a segment that has another user. */
static void attach_segment(const char *key)
{
	const int id = shmget((key_t)number(key), PAGE, IPC_CREAT | 0600);
	struct shmid_ds state;

	require(shmctl(id, IPC_STAT, &state) == 0 && state.shm_nattch == 0,
		"the segment is in use");
	require((intptr_t)shmat(id, NULL, 0) != -1, "shmat");
}

static void map_ring(const char *value)
{
	uint64_t parameters[15] = { 0 }; /* musl's compiler does not see the kernel's headers */

	(void)value;
	map_memory(PAGE, PROT_READ, MAP_SHARED, (int)syscall(SYS_io_uring_setup, 4, parameters));
}

static void bind_port(const char *port)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_port = htons((uint16_t)number(port)),
					     .sin_addr = { htonl(INADDR_LOOPBACK) } };

	require(bind(socket(AF_INET, SOCK_STREAM, 0), (const void *)&address, sizeof address) == 0,
		"bind");
}

const struct step claim_steps[] = {
	{ "flocked", flock_mapped_file },
	{ "locked", lock_mapped_file },
	{ "segment", attach_segment },
	{ "ring", map_ring },
	{ "port", bind_port },
	{ NULL, NULL },
};
