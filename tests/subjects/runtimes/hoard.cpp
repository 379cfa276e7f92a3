// Keeps a known number of objects, frees others, and keeps 1,000 more at each SIGUSR1.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace shop
{
struct Order {
	virtual ~Order() = default;
	char lines[104];
};
} // namespace shop

static void *volatile kept[400000];

static void keep(int first, int count)
{
	for (int n = first; n < first + count; n++)
		kept[n] = new shop::Order;
}

int main(int argc, char **argv)
{
	sigset_t wanted;
	int taken = 0;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	sigprocmask(SIG_BLOCK, &wanted, nullptr);
	// More than one heap of a thread's arena holds.
	std::thread([] {
		for (int n = 0; n < 700; n++)
			kept[300000 + n] = malloc(100008);
		keep(0, 20000);
	}).join();
	keep(20000, 20000);
	for (int n = 0; n < 40000; n += 4)
		delete static_cast<shop::Order *>(kept[n]);
	for (int n = 0; n < 3; n++)
		kept[310000 + n] = malloc((40 << 20) - 24);
	// For a benchmark, as many MiB again.
	for (long n = 0; argc > 1 && n < atol(argv[1]) << 13; n++)
		kept[320000] = new shop::Order;
	for (int round = 0;; round++) {
		fclose(fopen(round == 0 ? "ready" : "grown", "w"));
		sigwait(&wanted, &taken);
		keep(40000 + round * 1000, 1000);
	}
}
