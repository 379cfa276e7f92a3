/* Values that may be unknown. The zero value of each is unknown, and then reads as 0 or false. */
#pragma once

#include "base/data/units.h"

/* A count, size or time. UNLIMITED is a value too. */
struct number {
	bool is_known;
	uint64_t value;
};

struct integer {
	bool is_known;
	int64_t value;
};

struct real {
	bool is_known;
	bool is_whole; /* it is written without a fraction */
	double value;
};

struct address {
	bool is_known;
	uint64_t value;
};

struct flag {
	bool is_known;
	bool value;
};

static inline struct number number_of(uint64_t value)
{
	return (struct number){ true, value };
}

/* Unknown unless `is_known`. */
static inline struct number number_if(bool is_known, uint64_t value)
{
	return (struct number){ is_known, is_known ? value : 0 };
}

static inline bool number_is_finite(struct number n)
{
	return n.is_known && n.value != UNLIMITED;
}

/* `fallback` if it is unknown or unlimited. */
static inline uint64_t number_or(struct number n, uint64_t fallback)
{
	return number_is_finite(n) ? n.value : fallback;
}

/* Two unknown numbers are equal. */
static inline bool number_equal(struct number a, struct number b)
{
	return a.is_known == b.is_known && a.value == b.value;
}

static inline struct real real_of(double value)
{
	return (struct real){ .is_known = true, .value = value };
}

/* In milliseconds, to the microsecond. */
static inline struct real milliseconds_of(uint64_t ns)
{
	const uint64_t us = ns / 1000;

	return real_of((double)us / 1000);
}

static inline struct address address_of(uint64_t value)
{
	return (struct address){ true, value };
}

static inline struct flag flag_of(bool value)
{
	return (struct flag){ true, value };
}

/* Unknown text is NULL. */

static inline const char *text_or(const char *text, const char *fallback)
{
	return text ? text : fallback;
}

/* Two unknown texts are equal. */
static inline bool text_equal(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}
