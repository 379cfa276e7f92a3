/*
 * JSON, over jansson. Strings go in through the reversible escape of text.h, and addresses as
 * hex strings. Every function accepts NULL for an object, so that a path through a document
 * needs no checks: what is absent, or of another type, reads as absent.
 */
#pragma once

#include <jansson.h>

#include "base/data/buf.h"

#define JSON_EACH(item, array)                                                                    \
	for (json_t * (item) = NULL, *once_##item = json_true(); once_##item; once_##item = NULL) \
		for (size_t at_##item = 0; ((item) = json_array_get(array, at_##item)); at_##item++)

json_t *json_bytes(struct span bytes);
/* An integer; "max" from INT64_MAX up, which is how the kernel says unlimited. */
json_t *json_count(uint64_t value);
json_t *json_address(uint64_t address);

/* Takes `value`. A NULL value leaves the key absent. */
void json_put(json_t *object, const char *key, json_t *value);
/* Likewise, under a key of arbitrary bytes. */
void json_put_under(json_t *object, struct span key, json_t *value);
/* NULL and empty text leave the key absent. */
void json_put_text(json_t *object, const char *key, const char *text);
void json_put_count(json_t *object, const char *key, uint64_t value);
/* An absent count is 0. */
void json_add_count(json_t *object, const char *key, uint64_t more);
void json_put_bool(json_t *object, const char *key, bool value);
/* Sets `key` to the value that it has in `from`, if any. */
void json_put_from(json_t *object, const char *key, const json_t *from);

/* The object under `key`, made if need be, and a new object at the end of an array. */
json_t *json_child(json_t *object, const char *key);
json_t *json_append_object(json_t *array);

/* The value at a path of keys that are separated by '/'. */
json_t *json_at(const json_t *object, const char *path);
/* The string there, or NULL; json_text_or gives `fallback` instead. */
const char *json_text(const json_t *object, const char *path);
const char *json_text_or(const json_t *object, const char *path, const char *fallback);
bool json_text_is(const json_t *object, const char *path, const char *expected);
/* A count that is absent, negative or "max" is not got. */
MUST_USE bool json_get_count(const json_t *object, const char *path, uint64_t *out);
uint64_t json_count_or(const json_t *object, const char *path, uint64_t fallback);
/* Adds the bytes that the string there stands for. */
void json_get_bytes(const json_t *object, const char *path, struct buf *out);

/* About how much memory the document would take once it is read. */
uint64_t json_cost(struct span text);
/* Reads an object. What is not one, or has a key twice, is ERR_DAMAGED. */
MUST_USE bool json_parse(struct span text, json_t **out, struct err *e);
/* Adds the document and a newline. `flags` are jansson's. */
void json_format(struct buf *out, const json_t *document, size_t flags);
