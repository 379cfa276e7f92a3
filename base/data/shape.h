/*
 * Mapping C structs to JSON and back, by tables. A shape describes one C type; a struct's shape
 * lists its fields with their keys.
 *
 * What is unknown is left out when writing: a NULL string, an optional value that is not known, a
 * false bool, an enum whose value has no name, and a struct with nothing in it.
 *
 * Reading never fails on the content. A key that no field has, or whose value does not fit its
 * field, goes to the struct's `json_t *unknown`, and is written again from there.
 */
#pragma once

#include <stddef.h>

#include "base/data/arena.h"
#include "base/data/optional.h"

enum shape_kind {
	SHAPE_TEXT,   /* const char *: any bytes but NUL, through the escape of text.h */
	SHAPE_COUNT,  /* uint64_t, always written */
	SHAPE_MARK,   /* bool, written only if true */
	SHAPE_NUMBER, /* UNLIMITED is "max" */
	SHAPE_INTEGER,
	SHAPE_REAL,
	SHAPE_ADDRESS, /* a hex string */
	SHAPE_FLAG,
	SHAPE_TABLE, /* json_t *: an object whose keys are open-ended */
	SHAPE_ENUM,  /* by its name */
	SHAPE_STRUCT,
	SHAPE_LIST, /* a LIST; an item that is not known is null */
	SHAPE_MAP,  /* a LIST of structs that begin with a name, as an object with those keys */
};

struct shape {
	enum shape_kind kind;
	size_t size;
	const struct field *fields; /* of a struct */
	size_t unknown_at;
	const char *const *names; /* of an enum's values; some may be NULL */
	size_t count;		  /* of the fields or the names */
	const struct shape *item; /* of a list or map */
};

/* Of two fields with one key, the first that fits is read, and the last that is known written. */
struct field {
	const char *key;
	size_t offset;
	const struct shape *shape;
};

/* `*out` is a new reference, or NULL if the value is unknown. False if memory runs out. */
MUST_USE bool shape_write(const struct shape *shape, const void *value, json_t **out);
/*
 * Fills `*out`, which is zero, from `json`. Returns whether that fits the shape. All that `*out`
 * then points to belongs to the arena.
 */
bool shape_read(const struct shape *shape, json_t *json, struct arena *arena, void *out);

/* As a struct's `unknown`, this has the struct written even if nothing in it is known. */
json_t *shape_empty_object(struct arena *arena);

/* For the tables. Each macro compiles only if the member has the type that it is said to have. */

extern const struct shape scalar_shapes[SHAPE_ENUM];

// clang-format off
#define SCALAR_SHAPE(value)                                                                  \
	(&scalar_shapes[_Generic((value), const char *: SHAPE_TEXT, uint64_t: SHAPE_COUNT,   \
		bool: SHAPE_MARK, struct number: SHAPE_NUMBER, struct integer: SHAPE_INTEGER, \
		struct real: SHAPE_REAL, struct address: SHAPE_ADDRESS,                      \
		struct flag: SHAPE_FLAG, json_t *: SHAPE_TABLE)])
// NOLINTBEGIN(bugprone-macro-parentheses): these take names of types and members
#define MEMBER(tag, member) (((struct tag *)NULL)->member)
#define SHAPE_IF(value, type, shape) _Generic((value), type: shape)
#define SHAPE_OF_ITEMS(list_kind, item_shape) (&(const struct shape){ list_kind, .item = item_shape })

/* The member's name is its key, unless the macro ends in _AS. `TAG_shape` describes struct TAG. */
#define FIELD_WITH(tag, member, key, shape) { key, offsetof(struct tag, member), shape }
#define FIELD_AS(tag, member, key) FIELD_WITH(tag, member, key, SCALAR_SHAPE(MEMBER(tag, member)))
#define FIELD(tag, member) FIELD_AS(tag, member, #member)
#define ENUM_FIELD_AS(tag, member, key, type) \
	FIELD_WITH(tag, member, key, SHAPE_IF(MEMBER(tag, member), enum type, &type##_shape))
#define ENUM_FIELD(tag, member, type) ENUM_FIELD_AS(tag, member, #member, type)
#define STRUCT_FIELD_AS(tag, member, key, type) \
	FIELD_WITH(tag, member, key, SHAPE_IF(MEMBER(tag, member), struct type, &type##_shape))
#define STRUCT_FIELD(tag, member, type) STRUCT_FIELD_AS(tag, member, #member, type)
#define ARRAY_FIELD_AS(tag, member, key) \
	FIELD_WITH(tag, member, key, SHAPE_OF_ITEMS(SHAPE_LIST, SCALAR_SHAPE(*MEMBER(tag, member).items)))
#define ARRAY_FIELD(tag, member) ARRAY_FIELD_AS(tag, member, #member)
#define ITEMS_FIELD(tag, member, list_kind, keyword, type)                   \
	FIELD_WITH(tag, member, #member, SHAPE_OF_ITEMS(list_kind,           \
		SHAPE_IF(*MEMBER(tag, member).items, keyword type, &type##_shape)))
#define LIST_FIELD(tag, member, type) ITEMS_FIELD(tag, member, SHAPE_LIST, struct, type)
#define MAP_FIELD(tag, member, type) ITEMS_FIELD(tag, member, SHAPE_MAP, struct, type)
#define ENUM_LIST_FIELD(tag, member, type) ITEMS_FIELD(tag, member, SHAPE_LIST, enum, type)

#define STRUCT_SHAPE(tag, ...)                                                   \
	const struct shape tag##_shape = {                                       \
		SHAPE_STRUCT, sizeof(struct tag), (const struct field[]){ __VA_ARGS__ }, \
		offsetof(struct tag, unknown),                                   \
		.count = sizeof((const struct field[]){ __VA_ARGS__ }) / sizeof(struct field) }
#define ENUM_SHAPE(type, ...)                                                              \
	const struct shape type##_shape = {                                                \
		SHAPE_ENUM, sizeof(enum type), .names = (const char *const[]){ __VA_ARGS__ }, \
		.count = sizeof((const char *const[]){ __VA_ARGS__ }) / sizeof(const char *) }
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

/* NULL if the value has no name. */
const char *shape_name_of(const struct shape *enum_shape, unsigned value);
/* 0 if no value has that name. */
unsigned shape_value_named(const struct shape *enum_shape, struct span name);
