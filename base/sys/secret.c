#include "base/sys/secret.h"

#include <sodium.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

void *secret_new(size_t size)
{
	uint8_t *secret = sodium_malloc(size);
	if (!secret)
		return NULL;
	memset(secret, 0, size);
	const size_t into_page = (uintptr_t)secret % (uintptr_t)getpagesize();
	if (madvise(secret - into_page, size + into_page, MADV_WIPEONFORK) == 0)
		return secret;
	sodium_free(secret);
	return NULL;
}

void secret_free(void *secret)
{
	sodium_free(secret);
}

/* The pages stay locked: they are the heap's, and other secrets may lie in them now or later. */
void secret_text_release(struct secret_text *t)
{
	if (t->buf.data)
		sodium_memzero(t->buf.data, t->buf.capacity);
	buf_release(&t->buf);
}

bool secret_text_reserve(struct secret_text *t, size_t capacity, struct err *e)
{
	if (!buf_extend(&t->buf, capacity))
		return err_memory(e);
	buf_truncate(&t->buf, 0);
	sodium_mlock(t->buf.data, t->buf.capacity); /* as far as the limit on locking allows */
	return true;
}

/* Only a trial can tell: CAP_IPC_LOCK in a user namespace does not lift the limit. */
static bool may_lock_without_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0)
		return false;
	if (limit.rlim_cur == RLIM_INFINITY)
		return true;
	const size_t len = limit.rlim_cur + MIB;
	void *probe =
		mmap(NULL, len, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (probe == MAP_FAILED)
		return false;
	const bool locked = mlock2(probe, len, MLOCK_ONFAULT) == 0;
	munmap(probe, len);
	return locked;
}

bool secret_lock_all(void)
{
	return may_lock_without_limit() && mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) == 0;
}

/* The kernel refuses to discard a locked page. */
bool secret_all_are_locked(void)
{
	const size_t len = (size_t)getpagesize();
	void *probe = mmap(NULL, len, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (probe == MAP_FAILED)
		return false;
	const bool is_locked = madvise(probe, len, MADV_DONTNEED) != 0 && errno == EINVAL;
	munmap(probe, len);
	return is_locked;
}

bool host_has_swap(void)
{
	struct sysinfo info;
	return sysinfo(&info) != 0 || info.totalswap > 0;
}
