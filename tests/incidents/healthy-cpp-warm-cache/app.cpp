// It has filled its cache. Each request takes and frees a large buffer, and opens a file.
#include <cstdio>
#include <string>
#include <unistd.h>
#include <vector>

int main()
{
	const std::vector<std::string> cache(100000, std::string(1000, 'x'));

	fputs("up\n", stderr);
	for (size_t n = 0;; n++) {
		const std::string buffer((n % 7 + 1) * 6000000, cache[n % cache.size()][0]);
		FILE *file = fopen("/dev/null", "w");
		fwrite(buffer.data(), 1, buffer.size(), file);
		usleep(150000);
		fclose(file);
	}
}
