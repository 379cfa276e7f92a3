#include "bundle/elf/debug_link.h"

#include <zlib.h>

bool debug_link_matches(struct reader file, uint64_t size, uint32_t crc)
{
	SCOPED(buf) bytes = { 0 };
	uLong sum = crc32(0, NULL, 0);

	for (uint64_t at = 0; at < size; at += bytes.len) {
		buf_truncate(&bytes, 0);
		if (!reader_add(file, at, MIN(MIB, size - at), &bytes, ERR_IGNORED))
			return false;
		sum = crc32(sum, bytes.data, (uInt)bytes.len);
	}
	return sum == crc;
}
