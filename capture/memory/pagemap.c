#include "capture/memory/pagemap.h"

#include <string.h>
#include <sys/ioctl.h>

struct scan_request {
	uint64_t size, flags, start, end, walk_end, regions, region_count, max_pages;
	uint64_t inverted, required, any_of, returned;
};

#define SCAN_IOCTL _IOWR('f', 16, struct scan_request)

static struct scan_request request_of(struct page_query q, uint64_t start, uint64_t end,
				      const struct page_region *regions, size_t count)
{
	return (struct scan_request){ .size = sizeof(struct scan_request),
				      .flags = q.flags,
				      .start = start,
				      .end = end,
				      .regions = (uintptr_t)regions,
				      .region_count = count,
				      .inverted = q.inverted,
				      .required = q.required,
				      .any_of = q.any_of,
				      .returned = q.returned };
}

bool pagemap_scan(int pagemap, struct page_query query, uint64_t *at, uint64_t end,
		  struct region_visitor visitor, struct err *e)
{
	struct page_region regions[256] = { 0 };

	while (*at < end) {
		struct scan_request request =
			request_of(query, *at, end, regions, ARRAY_LEN(regions));
		const int count = ioctl(pagemap, SCAN_IOCTL, &request);
		if (count < 0 || request.walk_end <= *at)
			return err_set(e, ENOTSUP, "the kernel does not scan its page tables: %s",
				       strerror(count < 0 ? errno : ESRCH));
		for (int i = 0; i < count; i++)
			if (!visitor.visit(visitor.context, regions[i], e))
				return false;
		*at = MAX(request.walk_end, count > 0 ? regions[count - 1].end : 0);
	}
	return true;
}

bool pagemap_has_match(int pagemap, struct page_query query, uint64_t start, uint64_t end)
{
	struct page_region region = { 0 };
	struct scan_request request = request_of(query, start, end, &region, 1);

	request.max_pages = 1;
	return ioctl(pagemap, SCAN_IOCTL, &request) > 0;
}
