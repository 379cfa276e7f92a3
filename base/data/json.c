#include "base/data/json.h"

#include <inttypes.h>

#include "base/data/text.h"

json_t *json_bytes(struct span bytes)
{
	SCOPED(buf) text = { 0 };
	text_encode(&text, bytes);
	return text.failed ? NULL : json_stringn_nocheck(buf_text(&text), text.len);
}

json_t *json_count(uint64_t value)
{
	return value >= INT64_MAX ? json_string("max") : json_integer((json_int_t)value);
}

json_t *json_address(uint64_t address)
{
	return json_sprintf("0x%" PRIx64, address);
}

void json_put(json_t *object, const char *key, json_t *value)
{
	json_object_set_new(object, key, value);
}

void json_put_under(json_t *object, struct span key, json_t *value)
{
	json_auto_t *encoded = json_bytes(key);
	json_put(object, json_string_value(encoded), value);
}

void json_put_text(json_t *object, const char *key, const char *text)
{
	if (text && *text)
		json_put(object, key, json_bytes(span_of(text)));
}

void json_put_count(json_t *object, const char *key, uint64_t value)
{
	json_put(object, key, json_count(value));
}

void json_put_bool(json_t *object, const char *key, bool value)
{
	json_put(object, key, json_boolean(value));
}

void json_put_from(json_t *object, const char *key, const json_t *from)
{
	json_object_set(object, key, json_object_get(from, key));
}

json_t *json_child(json_t *object, const char *key)
{
	if (!json_object_get(object, key))
		json_put(object, key, json_object());
	return json_object_get(object, key);
}

json_t *json_append_object(json_t *array)
{
	json_t *object = json_object();
	return json_array_append_new(array, object) == 0 ? object : NULL;
}

json_t *json_at(const json_t *object, const char *path)
{
	struct span rest = span_of(path);
	json_t *value = NULL;
	do {
		char key[256];
		object = value = span_copy(span_cut(&rest, '/'), key, sizeof key)
					 ? json_object_get(object, key)
					 : NULL;
	} while (value && rest.len > 0);
	return value;
}

const char *json_text(const json_t *object, const char *path)
{
	return json_string_value(json_at(object, path));
}

const char *json_text_or(const json_t *object, const char *path, const char *fallback)
{
	const char *text = json_text(object, path);
	return text ? text : fallback;
}

bool json_text_is(const json_t *object, const char *path, const char *expected)
{
	const char *text = json_text(object, path);
	return text && expected && strcmp(text, expected) == 0;
}

bool json_get_count(const json_t *object, const char *path, uint64_t *out)
{
	const json_t *value = json_at(object, path);
	if (!json_is_integer(value) || json_integer_value(value) < 0)
		return false;
	*out = (uint64_t)json_integer_value(value);
	return true;
}

uint64_t json_count_or(const json_t *object, const char *path, uint64_t fallback)
{
	uint64_t value = 0;
	return json_get_count(object, path, &value) ? value : fallback;
}

void json_get_bytes(const json_t *object, const char *path, struct buf *out)
{
	text_decode(out, span_of(json_text(object, path)));
}

uint64_t json_cost(struct span text)
{
	enum { CONTAINER_BYTES = 256, VALUE_BYTES = 96 };
	uint64_t cost = text.len;

	for (size_t i = 0; i < text.len; i++)
		cost += text.data[i] == '{' || text.data[i] == '[' ? CONTAINER_BYTES
			: text.data[i] == ','			   ? VALUE_BYTES
								   : 0;
	return cost;
}

bool json_parse(struct span text, json_t **out, struct err *e)
{
	json_error_t error;
	json_t *document = json_loadb(text.len ? (const char *)text.data : "", text.len,
				      JSON_REJECT_DUPLICATES, &error);
	if (!json_is_object(document)) {
		const char *cause = document ? "an object is expected" : error.text;
		json_decref(document);
		return err_set(e, ERR_DAMAGED, "invalid JSON: %s", cause);
	}
	*out = document;
	return true;
}

static int add_to_buf(const char *text, size_t len, void *context)
{
	struct buf *out = context;
	buf_add(out, SPAN(text, len));
	return out->failed ? -1 : 0;
}

void json_format(struct buf *out, const json_t *document, size_t flags)
{
	if (json_dump_callback(document, add_to_buf, out, flags | JSON_REAL_PRECISION(12)) != 0)
		out->failed = true;
	buf_add_byte(out, '\n');
}

void json_add_count(json_t *object, const char *key, uint64_t more)
{
	const json_int_t before = json_integer_value(json_object_get(object, key));

	json_put_count(object, key, add_capped((uint64_t)MAX(before, 0), more));
}
