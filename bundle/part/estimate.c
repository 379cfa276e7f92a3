#include "bundle/part/estimate.h"

#include <zstd.h>

#define SAMPLE_SIZE (32 * KIB)
enum { SAMPLES = 16, FASTEST_LEVEL = 1 };

uint64_t part_estimate(struct source source, uint64_t size)
{
	SCOPED(buf) plain = { 0 };
	SCOPED(buf) packed = { 0 };
	const uint64_t stride = size / SAMPLES / SAMPLE_SIZE * SAMPLE_SIZE;

	if (source.sequential || stride == 0 || !buf_extend(&plain, SAMPLES * SAMPLE_SIZE) ||
	    !buf_extend(&packed, ZSTD_compressBound(plain.len)))
		return 0;
	for (uint64_t i = 0; i < SAMPLES; i++) {
		size_t len = SAMPLE_SIZE;
		if (!source.read(source.context, i * stride, plain.data + i * SAMPLE_SIZE, &len,
				 ERR_IGNORED))
			return 0;
	}
	const size_t len =
		ZSTD_compress(packed.data, packed.len, plain.data, plain.len, FASTEST_LEVEL);
	return ZSTD_isError(len) ? 0 : size / plain.len * len;
}
