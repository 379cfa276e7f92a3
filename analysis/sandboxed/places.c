#include "analysis/sandboxed/places.h"

#include "analysis/sandboxed/protocol.h"

enum { PLACES_MAX = 1 << 17 };

void places_release(struct places *p)
{
	index_release(&p->by_text);
	VEC_RELEASE(&p->all);
	arena_release(&p->texts);
	*p = (struct places){ 0 };
}

uint32_t places_add(struct places *p, struct place place)
{
	SCOPED(buf) key = { 0 };
	size_t at = 0;

	place.function = span_slice(place.function, 0, NAME_LEN_MAX);
	place.file = span_slice(place.file, 0, NAME_LEN_MAX);
	buf_add_byte(&key, (uint8_t)place.language);
	buf_add_byte(&key, place.is_standard);
	buf_add_le(&key, place.line, sizeof place.line);
	message_add_text(&key, place.function);
	message_add_text(&key, place.file);
	if (!key.failed && index_find(&p->by_text, buf_span(&key), &at))
		return (uint32_t)at + 1;
	struct place *added = key.failed || p->all.len == PLACES_MAX
				      ? NULL
				      : INDEX_ENTRY(&p->by_text, &p->all, buf_span(&key));
	if (!added)
		return NO_PLACE;
	*added = place;
	added->function = span_of(arena_text(&p->texts, place.function));
	added->file = span_of(arena_text(&p->texts, place.file));
	return (uint32_t)p->all.len;
}

struct place places_get(const struct places *p, uint32_t number)
{
	return number > 0 && number <= p->all.len ? p->all.items[number - 1] : (struct place){ 0 };
}
