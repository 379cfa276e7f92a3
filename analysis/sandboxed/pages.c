#include "analysis/sandboxed/pages.h"

#include "analysis/sandboxed/protocol.h"
#include "base/sys/child.h"

void pages_release(struct pages *p)
{
	ARRAY_EACH(page, p->cache) {
		buf_release(&page->message);
		page->was_asked_for = false;
	}
}

/* Empty if the page is not to be had. */
static struct span page_at(struct pages *p, uint64_t address)
{
	struct cached_page *page = &p->cache[address / PAGE_BYTES % PAGES_CACHED];
	uint8_t request[1 + sizeof address] = { MESSAGE_NEED_PAGE };

	if (!page->was_asked_for || page->address != address) {
		page->was_asked_for = true;
		page->address = address;
		store_le(request + 1, address, sizeof address);
		if (!message_send(p->socket, SPAN_OF_ARRAY(request), 0, ERR_IGNORED) ||
		    !message_receive(p->socket, 1 + PAGE_BYTES, UNLIMITED, &page->message, NULL,
				     ERR_IGNORED))
			buf_release(&page->message);
	}
	return span_from(buf_span(&page->message), 1);
}

static bool read_pages(void *context, uint64_t address, uint8_t *into, size_t len, struct err *e)
{
	const struct pages *p = context;

	for (size_t done = 0; done < len;) {
		const uint64_t at = (address & ~p->tag_bits) + done;
		const struct span bytes = span_slice(page_at(context, round_down(at, PAGE_BYTES)),
						     at % PAGE_BYTES, len - done);
		if (bytes.len == 0)
			return err_set(e, ENODATA, "that page is not to be had");
		memcpy(into + done, bytes.data, bytes.len);
		done += bytes.len;
	}
	return true;
}

struct reader pages_reader(struct pages *p)
{
	return (struct reader){ read_pages, p };
}
