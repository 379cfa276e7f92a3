/* Sizes, durations and moments, as people type and read them. Errors are ERR_USAGE. */
#pragma once

#include "base/data/span.h"
#include "base/err.h"

#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define UNLIMITED UINT64_MAX

/* A number of bytes, or a share of a total that is known only later. */
struct amount {
	uint64_t value; /* bytes, or millionths */
	bool is_share;
};

/* "512", "2G", "1.5 GiB", "10%", "max". K, M, G and T are powers of 1024 however spelled. */
MUST_USE bool amount_parse(struct span text, struct amount *out, struct err *e);
uint64_t amount_of(struct amount a, uint64_t total_bytes);

/* "90s", "1h30m", "2 days", "0", "max". A number other than 0 needs its unit. */
MUST_USE bool duration_parse(struct span text, uint64_t *out_ns, struct err *e);

/*
 * RFC 3339 and its shorter forms, in local time unless a zone is given; "today",
 * "yesterday", "now"; or a duration before `now_ns`: "2h", "-2h", "2h ago".
 */
MUST_USE bool moment_parse(struct span text, uint64_t now_ns, uint64_t *out_ns, struct err *e);

/* Short text, returned by value so that it can stand in an argument list. */
struct phrase {
	char text[40];
};

/* For numbers and other short text of our own. What does not fit is cut off. */
PRINTF(1, 2) struct phrase phrase_format(const char *format, ...);
struct phrase size_phrase(uint64_t bytes);
struct phrase duration_phrase(uint64_t ns);
/* RFC 3339 in UTC, with nine fractional digits. */
struct phrase moment_phrase(uint64_t ns);
