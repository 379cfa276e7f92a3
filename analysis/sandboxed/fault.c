#include "analysis/sandboxed/fault.h"

#include "analysis/sandboxed/runtime/memory.h"

enum { WORD = sizeof(uint64_t), BLOCK_ALIGNMENT = 16, LINK_SHIFT = 12, FIELD_MAX = 512 };

enum refused_instruction fault_instruction(struct subject *s, const struct registers *at_fault)
{
	static const char prefixes[] = "\x66\x67\xf2\xf3\x40\x41\x44\x45\x48\x49\x4c\x4d";
	uint8_t bytes[WORD];
	struct span code = SPAN_OF_ARRAY(bytes);

	if (!memory_read(&(struct memory){ s }, at_fault->slots[s->arch->pc_slot], bytes,
			 sizeof bytes))
		return REFUSED_UNKNOWN;
	/* On arm64 that is "udf". Other instructions do not show what they need so plainly. */
	if (s->arch->machine == EM_AARCH64)
		return span_le(code, 2, 2) == 0 ? REFUSED_TRAP : REFUSED_UNKNOWN;
	while (span_only(span_slice(code, 0, 1), prefixes))
		code = span_from(code, 1);
	if (span_starts(code, "\x0f\x0b") || span_starts(code, "\x0f\xb9") ||
	    span_starts(code, "\x0f\xff"))
		return REFUSED_TRAP;
	if (span_starts(code, "\x62"))
		return REFUSED_AVX_512;
	if (span_starts(code, "\xc4") || span_starts(code, "\xc5"))
		return REFUSED_AVX;
	return span_only(span_slice(code, 0, 1), "\x0f\x8f\xd5") ? REFUSED_EXTENSION
								 : REFUSED_UNKNOWN;
}

static bool could_be_address(const struct subject *s, uint64_t value)
{
	return value >> s->arch->address_bits == 0;
}

static bool is_readable(struct subject *s, uint64_t address)
{
	struct memory m = { s };

	memory_u8(&m, address);
	return !m.failed;
}

/* glibc masks each link of a free list with the page number of the block that holds it. */
static bool is_freed_block(struct subject *s, uint64_t block, uint64_t *link, uint64_t *key)
{
	struct memory m = { s,
			    .failed = block % BLOCK_ALIGNMENT != 0 || !could_be_address(s, block) };
	const uint64_t size = memory_u64(&m, block - WORD);

	*link = memory_u64(&m, block);
	*key = memory_u64(&m, block + WORD);
	const uint64_t next = *link ^ block >> LINK_SHIFT;
	return !m.failed && size >= 2 * BLOCK_ALIGNMENT && size < PAGE_BYTES &&
	       (next == 0 || (next % BLOCK_ALIGNMENT == 0 && is_readable(s, next)));
}

/* The mask can be taken off without the block's address, if the next block is near it. */
static bool is_masked_link(struct subject *s, uint64_t value)
{
	uint64_t next = 0;

	for (unsigned shift = 0; shift < 64; shift += LINK_SHIFT)
		next ^= value >> shift;
	/* The last link of a list is the mask alone. */
	const uint64_t place = value >> 36 == 0 ? value << LINK_SHIFT : next;
	return value >> 24 != 0 && could_be_address(s, value) && !is_readable(s, value) &&
	       !subject_module_at(s, place) && is_readable(s, place);
}

static bool is_near(uint64_t address, uint64_t pointer)
{
	return address - pointer < FIELD_MAX;
}

static bool comes_from_freed(struct subject *s, const struct registers *r, uint64_t address)
{
	uint64_t link = 0, key = 0;

	for (size_t n = 0; n < s->arch->dwarf_count; n++) {
		const uint64_t value = r->slots[s->arch->dwarf_slots[n]];
		if (is_near(address, value) && is_masked_link(s, value))
			return true;
		if (!is_freed_block(s, value, &link, &key))
			continue;
		/* The key is a random number, which no process could use as a pointer. */
		for (size_t other = 0; address == 0 && other < s->arch->dwarf_count; other++)
			if (!could_be_address(s, key) &&
			    r->slots[s->arch->dwarf_slots[other]] == key)
				return true;
		if (is_near(address, link))
			return true;
	}
	return false;
}

static enum bad_pointer shape_of(const struct arch *arch, uint64_t value)
{
	const uint64_t top = value >> arch->address_bits;
	size_t printable = 0;

	for (unsigned shift = 0; shift < 64; shift += 8)
		printable += (uint8_t)(value >> shift) >= ' ' && (uint8_t)(value >> shift) <= '~';
	if (top == 0 || top == UINT64_MAX >> arch->address_bits)
		return POINTER_UNKNOWN;
	/* Two allocators fill with 'Z' and 'k'. */
	const bool is_repeated = value >> 32 == (uint32_t)value;
	if (printable == WORD && !(is_repeated && strchr("Zk", (uint8_t)value)))
		return POINTER_IS_TEXT;
	return is_repeated ? POINTER_IS_FILL : POINTER_UNKNOWN;
}

enum bad_pointer fault_pointer(struct subject *s, const struct registers *at_fault,
			       uint64_t address)
{
	enum bad_pointer shape = POINTER_UNKNOWN;

	if (s->arch->word != WORD || (address != 0 && address < PAGE_BYTES))
		return POINTER_UNKNOWN;
	/* For such a pointer, x86 gives no address at all. */
	address = could_be_address(s, address) ? address : 0;
	if (comes_from_freed(s, at_fault, address))
		return POINTER_FROM_FREED;
	for (size_t n = 0; address == 0 && n < s->arch->dwarf_count && shape != POINTER_IS_TEXT;
	     n++)
		if (shape_of(s->arch, at_fault->slots[s->arch->dwarf_slots[n]]) != POINTER_UNKNOWN)
			shape = shape_of(s->arch, at_fault->slots[s->arch->dwarf_slots[n]]);
	return shape;
}
