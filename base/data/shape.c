#include "base/data/shape.h"

#include <math.h>

#include "base/data/json.h"
#include "base/data/text.h"

const struct shape scalar_shapes[SHAPE_ENUM] = {
	{ SHAPE_TEXT, sizeof(const char *) },
	{ SHAPE_COUNT, sizeof(uint64_t) },
	{ SHAPE_MARK, sizeof(bool) },
	{ SHAPE_NUMBER, sizeof(struct number) },
	{ SHAPE_INTEGER, sizeof(struct integer) },
	{ SHAPE_REAL, sizeof(struct real) },
	{ SHAPE_ADDRESS, sizeof(struct address) },
	{ SHAPE_FLAG, sizeof(struct flag) },
	{ SHAPE_TABLE, sizeof(json_t *) },
};

/* Every LIST has this layout. It is copied in and out, since the type of `items` differs. */
struct any_list {
	LIST_MEMBERS(uint8_t);
};

const char *shape_name_of(const struct shape *enum_shape, unsigned value)
{
	return value < enum_shape->count ? enum_shape->names[value] : NULL;
}

static bool find_name(const struct shape *enum_shape, struct span name, unsigned *out)
{
	for (unsigned value = 0; value < enum_shape->count; value++)
		if (enum_shape->names[value] && span_is(name, enum_shape->names[value])) {
			*out = value;
			return true;
		}
	return false;
}

unsigned shape_value_named(const struct shape *enum_shape, struct span name)
{
	unsigned value = 0;

	return find_name(enum_shape, name, &value) ? value : 0;
}

json_t *shape_empty_object(struct arena *arena)
{
	json_t *object = arena_hold(arena, json_object());

	arena->failed = arena->failed || !object;
	return object;
}

// NOLINTBEGIN(misc-no-recursion): the depth is that of our own tables, whatever the input

/* Writing. */

static bool give(json_t **out, json_t *value)
{
	*out = value;
	return value != NULL;
}

static bool write_scalar(const struct shape *shape, const void *value, json_t **out)
{
	const char *const *text = value;
	const struct number *number = value;
	const struct integer *integer = value;
	const struct real *real = value;
	const struct address *address = value;
	const struct flag *flag = value;
	json_t *const *table = value;

	switch (shape->kind) {
	case SHAPE_TEXT:
		return !*text || give(out, json_bytes(span_of(*text)));
	case SHAPE_COUNT:
		return give(out, json_count(*(const uint64_t *)value));
	case SHAPE_MARK:
		return !*(const bool *)value || give(out, json_true());
	case SHAPE_NUMBER:
		return !number->is_known || give(out, json_count(number->value));
	case SHAPE_INTEGER:
		return !integer->is_known || give(out, json_integer(integer->value));
	case SHAPE_REAL:
		return !real->is_known || !isfinite(real->value) ||
		       give(out, real->is_whole ? json_integer((json_int_t)real->value)
						: json_real(real->value));
	case SHAPE_ADDRESS:
		return !address->is_known || give(out, json_address(address->value));
	case SHAPE_FLAG:
		return !flag->is_known || give(out, json_boolean(flag->value));
	case SHAPE_TABLE:
		return !*table || give(out, json_incref(*table));
	default: {
		const char *name = shape_name_of(shape, *(const unsigned *)value);
		return !name || give(out, json_string(name));
	}
	}
}

static bool write_struct(const struct shape *shape, const uint8_t *base, json_t **out)
{
	json_t *unknown = *(json_t *const *)(base + shape->unknown_at);
	json_auto_t *object = NULL;

	if (unknown && !give(&object, json_object()))
		return false;
	for (const struct field *f = shape->fields; f < shape->fields + shape->count; f++) {
		json_t *value = NULL;
		if (!shape_write(f->shape, base + f->offset, &value))
			return false;
		object = object || !value ? object : json_object();
		if (value && json_object_set_new_nocheck(object, f->key, value) != 0)
			return false;
	}
	const char *key = NULL;
	json_t *kept = NULL;
	json_object_foreach(unknown, key, kept)
		if (!json_object_get(object, key) &&
		    json_object_set_nocheck(object, key, kept) != 0)
			return false;
	*out = json_incref(object);
	return true;
}

/* Takes `value`, which is NULL for an item that is not known. */
static bool add_item(json_t *all, const struct shape *shape, const void *item, json_t *value)
{
	if (!value)
		value = shape->item->kind == SHAPE_STRUCT ? json_object() : json_null();
	if (shape->kind == SHAPE_LIST)
		return json_array_append_new(all, value) == 0;
	json_auto_t *key = json_bytes(span_of(*(const char *const *)item));
	return json_object_set_new_nocheck(all, json_string_value(key), value) == 0;
}

static bool write_items(const struct shape *shape, const void *value, json_t **out)
{
	struct any_list list;

	memcpy(&list, value, sizeof list);
	if (!list.is_known && list.len == 0)
		return true;
	json_auto_t *all = shape->kind == SHAPE_LIST ? json_array() : json_object();
	for (size_t i = 0; i < list.len; i++) {
		const void *item = list.items + i * shape->item->size;
		json_t *written = NULL;
		if (!shape_write(shape->item, item, &written) ||
		    !add_item(all, shape, item, written))
			return false;
	}
	return give(out, json_incref(all));
}

bool shape_write(const struct shape *shape, const void *value, json_t **out)
{
	*out = NULL;
	if (shape->kind == SHAPE_STRUCT)
		return write_struct(shape, value, out);
	return shape->kind > SHAPE_STRUCT ? write_items(shape, value, out)
					  : write_scalar(shape, value, out);
}

/* Reading. None of these touches `out` unless the value fits. */

/* A C string cannot hold a NUL, so text with one does not fit. */
static bool read_text(const char *encoded, struct arena *arena, const char **out)
{
	SCOPED(buf) bytes = { 0 };

	text_decode(&bytes, span_of(encoded));
	arena->failed = arena->failed || bytes.failed;
	if (!encoded || strlen(buf_text(&bytes)) != bytes.len)
		return false;
	*out = arena_string(arena, buf_span(&bytes));
	return true;
}

static bool read_count(const json_t *json, uint64_t *out)
{
	const bool is_unlimited = text_equal(json_string_value(json), "max");

	if (!is_unlimited && (!json_is_integer(json) || json_integer_value(json) < 0))
		return false;
	*out = is_unlimited ? UNLIMITED : (uint64_t)json_integer_value(json);
	return true;
}

static bool read_real(const json_t *json, struct real *out)
{
	/* A double holds every integer up to here. */
	const double exact_max = 0x1p53;
	const double value = json_number_value(json);

	if (json_is_number(json))
		*out = (struct real){ true, json_is_integer(json) && fabs(value) <= exact_max,
				      value };
	return json_is_number(json);
}

static bool read_scalar(const struct shape *shape, json_t *json, struct arena *arena, void *out)
{
	struct span text = span_of(json_string_value(json));
	struct number *number = out;
	struct address *address = out;

	switch (shape->kind) {
	case SHAPE_TEXT:
		return read_text(json_string_value(json), arena, out);
	case SHAPE_COUNT:
		return read_count(json, out);
	case SHAPE_MARK:
		return *(bool *)out = json_is_true(json);
	case SHAPE_NUMBER:
		return number->is_known = read_count(json, &number->value);
	case SHAPE_INTEGER:
		*(struct integer *)out =
			(struct integer){ json_is_integer(json), json_integer_value(json) };
		return json_is_integer(json);
	case SHAPE_REAL:
		return read_real(json, out);
	case SHAPE_ADDRESS:
		return address->is_known =
			       span_skip(&text, "0x") && span_to_u64(text, 16, &address->value);
	case SHAPE_FLAG:
		*(struct flag *)out = (struct flag){ json_is_boolean(json), json_is_true(json) };
		return json_is_boolean(json);
	case SHAPE_TABLE:
		*(json_t **)out =
			json_is_object(json) ? arena_hold(arena, json_incref(json)) : NULL;
		return json_is_object(json);
	default:
		return find_name(shape, text, out);
	}
}

static bool read_field(const struct shape *shape, const char *key, json_t *json,
		       struct arena *arena, uint8_t *base)
{
	for (const struct field *f = shape->fields; f < shape->fields + shape->count; f++)
		if (strcmp(f->key, key) == 0 && shape_read(f->shape, json, arena, base + f->offset))
			return true;
	return false;
}

static void read_struct(const struct shape *shape, json_t *object, struct arena *arena,
			uint8_t *base)
{
	json_t **unknown = (json_t **)(base + shape->unknown_at);
	const char *key = NULL;
	json_t *value = NULL;

	if (json_object_size(object) == 0)
		*unknown = shape_empty_object(arena);
	json_object_foreach(object, key, value) {
		if (read_field(shape, key, value, arena, base))
			continue;
		*unknown = *unknown ? *unknown : shape_empty_object(arena);
		arena->failed = json_object_set_nocheck(*unknown, key, value) != 0 || arena->failed;
	}
}

/* Asked before a list of structs is allocated, so that its size stays in proportion to the input.
 */
static bool holds_only_objects(json_t *all)
{
	const char *key = NULL;
	json_t *value = NULL;

	JSON_EACH(item, all)
		if (!json_is_object(item))
			return false;
	json_object_foreach(all, key, value)
		if (!json_is_object(value))
			return false;
	return true;
}

static bool read_items(const struct shape *shape, json_t *all, struct arena *arena, void *out)
{
	const struct shape *item = shape->item;
	const size_t count = json_array_size(all) + json_object_size(all);
	void *entry = json_object_iter(all);

	if (item->kind == SHAPE_STRUCT && !holds_only_objects(all))
		return false;
	const struct any_list list = { arena_alloc(arena, count, item->size), count, count, true };
	for (size_t i = 0; list.items && i < count;
	     i++, entry = json_object_iter_next(all, entry)) {
		void *into = list.items + i * item->size;
		json_t *value = entry ? json_object_iter_value(entry) : json_array_get(all, i);
		const bool is_missing_sample = item->kind == SHAPE_REAL && json_is_null(value);
		if ((entry && !read_text(json_object_iter_key(entry), arena, into)) ||
		    !(shape_read(item, value, arena, into) || is_missing_sample))
			return false;
	}
	if (list.items)
		memcpy(out, &list, sizeof list);
	return true;
}

bool shape_read(const struct shape *shape, json_t *json, struct arena *arena, void *out)
{
	if (shape->kind < SHAPE_STRUCT)
		return read_scalar(shape, json, arena, out);
	if (shape->kind == SHAPE_LIST ? !json_is_array(json) : !json_is_object(json))
		return false;
	if (shape->kind != SHAPE_STRUCT)
		return read_items(shape, json, arena, out);
	read_struct(shape, json, arena, out);
	return true;
}

// NOLINTEND(misc-no-recursion)
