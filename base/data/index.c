#include "base/data/index.h"

#include <sodium.h>

void index_release(struct index *x)
{
	json_decref(TAKE(x->places));
}

enum { SHORT_KEY_MAX = 255, ESCAPE = 1 };

struct key_text {
	char text[2 * SHORT_KEY_MAX + 2];
};

/* Before version 2.14, jansson's keys end at a NUL. So that is escaped, and a long key is hashed.
 */
static const char *text_of(struct span key, struct key_text *room)
{
	uint8_t digest[crypto_generichash_BYTES];
	const bool is_long = key.len > SHORT_KEY_MAX;
	char *at = room->text;

	if (is_long) {
		crypto_generichash(digest, sizeof digest, key.data, key.len, NULL, 0);
		key = SPAN_OF_ARRAY(digest);
	}
	*at++ = is_long ? 'L' : 'S';
	for (size_t i = 0; i < key.len; i++) {
		if (key.data[i] <= ESCAPE)
			*at++ = ESCAPE;
		*at++ = (char)(key.data[i] + (key.data[i] <= ESCAPE));
	}
	*at = '\0';
	return room->text;
}

bool index_find(const struct index *x, struct span key, size_t *place)
{
	struct key_text room;
	const json_t *found = json_object_get(x->places, text_of(key, &room));

	if (found)
		*place = (size_t)json_integer_value(found);
	return found != NULL;
}

bool index_add(struct index *x, struct span key, size_t *place)
{
	struct key_text room;

	if (index_find(x, key, place))
		return true;
	x->places = x->places ? x->places : json_object();
	const size_t next = json_object_size(x->places);
	if (json_object_set_new_nocheck(x->places, text_of(key, &room),
					json_integer((json_int_t)next)) != 0)
		return false;
	*place = next;
	return true;
}
