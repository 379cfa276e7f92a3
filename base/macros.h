/* The few language extensions that every file uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

#define ARRAY_LEN(array) (sizeof(array) / sizeof(__typeof__(*(array))))
#define ARRAY_EACH(item, array) \
	for (__typeof__ (&*(array))(item) = (array); (item) < (array) + ARRAY_LEN(array); (item)++)

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)
#define TIB (UINT64_C(1) << 40)

/* A local that is released when it goes out of scope. Every `_release` accepts a zero value. */
#define SCOPED(type) __attribute__((cleanup(type##_release))) struct type
#define SCOPED_FREE __attribute__((cleanup(pointer_release)))

static inline void pointer_release(void *pointer_to_pointer)
{
	free(*(void **)pointer_to_pointer);
}

/* Moves a struct out of a scoped variable, which is left at its zero value. */
#define TAKE(variable)                                    \
	({                                                \
		__typeof__(variable) taken_ = (variable); \
		(variable) = (__typeof__(variable)){ 0 }; \
		taken_;                                   \
	})

/* For the system calls that take a number, or another process's address, as a pointer. */
static inline void *pointer_of(uint64_t number)
{
	return (void *)(uintptr_t)number; // NOLINT(performance-no-int-to-ptr)
}

static inline uint64_t round_down(uint64_t value, uint64_t unit)
{
	return value - value % unit;
}

static inline uint64_t divide_up(uint64_t value, uint64_t unit)
{
	return value / unit + (value % unit != 0);
}

static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
	return divide_up(value, unit) * unit;
}

/* Sums and differences that stop at the ends of the range. */
static inline uint64_t add_capped(uint64_t a, uint64_t b)
{
	return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static inline uint64_t subtract_capped(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}
