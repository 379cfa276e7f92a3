#include "base/data/index.h"

void index_release(struct index *x)
{
	json_decref(TAKE(x->places));
}

static const char *bytes_of(struct span key)
{
	return key.len > 0 ? (const char *)key.data : "";
}

bool index_find(const struct index *x, struct span key, size_t *place)
{
	const json_t *found = json_object_getn(x->places, bytes_of(key), key.len);

	if (found)
		*place = (size_t)json_integer_value(found);
	return found != NULL;
}

bool index_add(struct index *x, struct span key, size_t *place)
{
	if (index_find(x, key, place))
		return true;
	x->places = x->places ? x->places : json_object();
	const size_t next = json_object_size(x->places);
	if (json_object_setn_new_nocheck(x->places, bytes_of(key), key.len,
					 json_integer((json_int_t)next)) != 0)
		return false;
	*place = next;
	return true;
}
