#include "capture/survey/locks.h"

#include <linux/futex.h>

#include "capture/process.h"

/* In pthread_mutex_t, and after the futex words of pthread_rwlock_t. */
enum { MUTEX_OWNER = 8, MUTEX_USERS = 12, READERS_TO_WRITER = 16, WRITERS_TO_WRITER = 12 };
enum { CONTENDED = 2, WRITE_LOCKED_AND_WAITED = 3 };

static pid_t id_at(struct reader memory, uint64_t address)
{
	uint64_t id = 0;
	return reader_le(memory, address, 4, &id) ? (pid_t)(id & FUTEX_TID_MASK) : 0;
}

/*
 * pthread_join waits on a word of the other thread's control block: up to glibc 2.42 its id, and
 * from 2.43 its state. So the thread is found by the word's address, and not by its value.
 */
static pid_t thread_that_has(const struct arch *arch, const struct core_notes *notes,
			     uint64_t address)
{
	VEC_EACH(thread, &notes->threads)
		if (arch_control_block_has(arch, &thread->registers, address))
			return thread->tid;
	return 0;
}

static bool is_plain_wait(struct futex_call call, struct reader memory)
{
	const int operation = (int)call.operation & FUTEX_CMD_MASK;

	return (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
	       id_at(memory, call.address) == (pid_t)(call.value & FUTEX_TID_MASK);
}

struct lock_wait lock_wait_of_futex(struct futex_call call, struct reader memory)
{
	const uint64_t address = call.address;
	const int operation = (int)call.operation & FUTEX_CMD_MASK;
	const pid_t word = id_at(memory, address);
	struct lock_wait wait = { .address = address };

	if (operation == FUTEX_LOCK_PI || (operation == FUTEX_WAIT && word > CONTENDED &&
					   word == id_at(memory, address + MUTEX_OWNER)))
		wait = (struct lock_wait){ WAIT_MUTEX, address,
					   word }; /* priority-inheriting, or robust */
	else if (!is_plain_wait(call, memory))
		return wait;
	else if (operation == FUTEX_WAIT && word == CONTENDED &&
		 id_at(memory, address + MUTEX_USERS) > 0)
		wait = (struct lock_wait){ WAIT_MUTEX, address,
					   id_at(memory, address + MUTEX_OWNER) };
	else if (word == WRITE_LOCKED_AND_WAITED)
		wait = (struct lock_wait){ WAIT_RWLOCK, address - address % 8,
					   id_at(memory,
						 address + (address % 8 ? WRITERS_TO_WRITER
									: READERS_TO_WRITER)) };
	wait.kind = wait.holder > 0 && wait.holder < PROCESSES_MAX ? wait.kind : WAIT_NONE;
	return wait;
}

struct lock_wait lock_wait_of(const struct arch *arch, const struct core_notes *notes,
			      const struct core_thread *thread, struct reader memory)
{
	const uint64_t *r = thread->registers.slots;
	const struct futex_call call = { arch_endless_futex_of(arch, &thread->registers),
					 r[arch->argument_slots[1]], r[arch->argument_slots[2]] };

	if (arch->word != sizeof(uint64_t) || call.address == 0)
		return (struct lock_wait){ 0 };
	const pid_t joined = call.operation & FUTEX_PRIVATE_FLAG || !is_plain_wait(call, memory)
				     ? 0
				     : thread_that_has(arch, notes, call.address);
	return joined != 0 ? (struct lock_wait){ WAIT_JOIN, call.address, joined }
			   : lock_wait_of_futex(call, memory);
}
