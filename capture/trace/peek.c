#include "capture/trace/peek.h"

#include <sys/ptrace.h>

static bool peek(void *context, uint64_t address, uint8_t *into, size_t len, struct err *e)
{
	const pid_t *tid = context;

	/* An aligned word never reaches into a page that was not asked for. */
	for (size_t done = 0; done < len;) {
		const size_t skipped = (address + done) % sizeof(long);
		const size_t count = MIN(sizeof(long) - skipped, len - done);
		errno = 0;
		const long word =
			ptrace(PTRACE_PEEKDATA, *tid, pointer_of(address + done - skipped), NULL);
		if (errno != 0)
			return err_errno(e, "cannot read the memory of thread %d", *tid);
		memcpy(into + done, (const uint8_t *)&word + skipped, count);
		done += count;
	}
	return true;
}

struct reader peek_reader(pid_t *tid)
{
	return (struct reader){ peek, tid };
}

bool poke_words(pid_t tid, uint64_t address, struct span words)
{
	for (size_t at = 0; at < words.len; at += sizeof(long))
		if (ptrace(PTRACE_POKEDATA, tid, pointer_of(address + at),
			   pointer_of(span_le(words, at, sizeof(long)))) != 0)
			return false;
	return true;
}
