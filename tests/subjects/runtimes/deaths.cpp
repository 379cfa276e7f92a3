// Usage: deaths WAY [harmless]
// Dies in that way; or with a second argument does the same with harmless values, and aborts.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string>

static volatile bool is_fatal;

struct Order {
	long *total;
};

__attribute__((noinline)) static long meet_fate(const std::string &way)
{
	volatile long zero = !is_fatal;

	if (way == "divide")
		return 7 / zero;
	if (way == "trap" && is_fatal)
		__builtin_trap();
	if (way == "instruction" && is_fatal)
		asm volatile(".byte 0x0f, 0x0e"); // femms, which no current processor has
	if (way == "file-size") {
		const rlimit limit = { is_fatal ? 1u : 100u, 100 };
		const int fd = open("sized", O_CREAT | O_WRONLY, 0600);
		setrlimit(RLIMIT_FSIZE, &limit);
		return pwrite(fd, "x", 1, 10);
	}
	if (way == "truncated") {
		const int fd = open("prices.idx", O_CREAT | O_RDWR, 0600);
		const int failed = ftruncate(fd, is_fatal ? 0 : 4096);
		return failed + *(volatile char *)mmap(nullptr, 4096, PROT_READ, MAP_SHARED, fd, 0);
	}
	Order *volatile order = new Order{ new long };
	if (way == "freed" && is_fatal) {
		delete new Order;
		delete order;
	}
	if (way == "overwritten" && is_fatal)
		memcpy((void *)order, "overflow", sizeof *order);
	return *order->total;
}

int main(int argc, char **argv)
{
	is_fatal = argc == 2;
	volatile long result = meet_fate(argv[1]);
	(void)result;
	abort();
}
