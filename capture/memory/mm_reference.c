#include "capture/memory/mm_reference.h"

#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/sys/clock.h"
#include "base/sys/io.h"
#include "base/sys/parallel.h"

#define FAULT_TIME (1 * SECOND)

static struct uffdio_range range_of(const struct mm_reference *r)
{
	return (struct uffdio_range){ (uintptr_t)r->page, (uint32_t)getpagesize() };
}

void mm_reference_release(struct mm_reference *r)
{
	/* A child that we have just forked may have the descriptor too, so closing is not enough.
	 */
	if (r->has_reader) {
		const struct uffdio_range range = range_of(r);
		ioctl(r->userfault, UFFDIO_UNREGISTER, &range);
	}
	fd_release(&r->userfault);
	if (r->has_reader)
		pthread_join(r->reader, NULL);
	if (r->page)
		munmap(r->page, range_of(r).len);
	fd_release(&r->mem);
	*r = (struct mm_reference){ 0 };
}

static void *read_into_fault(void *context)
{
	const struct mm_reference *r = context;

	ignore_result(pread(r->mem, r->page, 1, (off_t)r->address) == 1);
	return NULL;
}

static bool register_page(struct mm_reference *r, struct err *e)
{
	void *page = mmap(NULL, range_of(r).len, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		return err_memory(e);
	r->page = page;
	r->userfault = (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK);
	return (r->userfault > 0 &&
		ioctl(r->userfault, UFFDIO_API, &(struct uffdio_api){ UFFD_API }) == 0 &&
		ioctl(r->userfault, UFFDIO_REGISTER,
		      &(struct uffdio_register){ range_of(r), UFFDIO_REGISTER_MODE_MISSING }) ==
			0) ||
	       err_errno(e, "the kernel gives us no userfaultfd");
}

bool mm_reference_take(struct mm_reference *r, int mem, uint64_t address, struct err *e)
{
	struct uffd_msg fault;

	*r = (struct mm_reference){ fcntl(mem, F_DUPFD_CLOEXEC, 1), .address = address };
	if (r->mem < 0)
		return err_errno(e, "cannot open its memory");
	if (!register_page(r, e) || !thread_start(&r->reader, read_into_fault, r, e))
		return false;
	r->has_reader = true;
	return (deadline_poll(r->userfault, POLLIN, deadline_in(FAULT_TIME)) &&
		read(r->userfault, &fault, sizeof fault) == sizeof fault) ||
	       err_set(e, ERR_NO_ANSWER, "we could not take a reference to its memory");
}
