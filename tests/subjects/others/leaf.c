/* A library that faults two calls deep. It needs no other library, and no relocation. */
#ifndef LEAF
#define LEAF leaf_inner
#endif

int leaf_entry(const int *pointer);

const char filler[900000] = { 1 };

static __attribute__((noinline)) int LEAF(const volatile int *pointer)
{
	return *pointer + 1;
}

int leaf_entry(const int *pointer)
{
	return LEAF(pointer) * 3;
}
