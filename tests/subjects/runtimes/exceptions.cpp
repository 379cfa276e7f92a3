// Usage: exceptions WAY WHAT
// Throws WHAT, with $CANARY as its message, and lets it end the process in that WAY. Its terminate
// handler prints the type and the message. A way that begins with "calm" has no uncaught exception.
#include <cassert>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cxxabi.h>
#include <fstream>
#include <stdexcept>
#include <string>
#include <system_error>
#include <thread>
#include <unistd.h>
#include <vector>

// The library's variables must be found beyond those of the program.
thread_local char scratch[100000];

namespace shop
{
struct audited {
	virtual ~audited() = default;
	long serial = 7;
};

template <typename T> struct declined : std::runtime_error {
	using runtime_error::runtime_error;
};

struct multiple : audited, std::out_of_range {
	using out_of_range::out_of_range;
};

struct left : audited, virtual std::runtime_error {
	left() : runtime_error("left")
	{
	}
};

struct right : virtual std::runtime_error {
	right() : runtime_error("right")
	{
	}
};

struct diamond : left, right {
	explicit diamond(const std::string &text) : runtime_error(text)
	{
	}
};

struct constant : std::runtime_error {
	constant() : runtime_error("not this")
	{
	}
	const char *what() const noexcept override
	{
		return "the till is closed";
	}
};

struct member : audited, virtual std::exception {
	std::string text;
	explicit member(const std::string &t) : text(t)
	{
	}
	const char *what() const noexcept override
	{
		return text.c_str();
	}
};

struct computed : std::runtime_error {
	mutable char text[200];
	using runtime_error::runtime_error;
	const char *what() const noexcept override
	{
		snprintf(text, sizeof text, "error %d: %s", getpid(), runtime_error::what());
		return text;
	}
};

namespace
{
struct plain {
	const char *text;
};
} // namespace

__attribute__((noinline)) void check_out(const std::string &what, const std::string &text)
{
	if (what == "runtime")
		throw std::runtime_error(text);
	if (what == "template")
		throw declined<std::pair<int, char>>(text);
	if (what == "multiple")
		throw multiple(text);
	if (what == "diamond")
		throw diamond(text);
	if (what == "constant")
		throw constant();
	if (what == "member")
		throw member(text);
	if (what == "short")
		throw member("short");
	if (what == "computed")
		throw computed(text);
	if (what == "system")
		throw std::system_error(EPERM, std::generic_category(), text);
	if (what == "alloc")
		throw std::bad_alloc();
	if (what == "at")
		scratch[0] = std::vector<char>(3).at(text.size() + 3);
	if (what == "stream")
		std::ifstream("").exceptions(std::ios::failbit);
	if (what == "chars")
		throw text.c_str();
	if (what == "string")
		throw text;
	if (what == "plain")
		throw plain{ text.c_str() };
	if (what == "int")
		throw 42;
}
} // namespace shop

static void print_and_abort()
{
	if (!std::current_exception())
		abort();
	puts(abi::__cxa_demangle(abi::__cxa_current_exception_type()->name(), 0, 0, 0));
	try {
		throw;
	} catch (const std::exception &e) {
		puts(e.what());
	} catch (const std::string &text) {
		puts(text.c_str());
	} catch (const char *text) {
		puts(text);
	} catch (...) {
	}
	fflush(stdout);
	abort();
}

__attribute__((noinline)) static void promise(const std::string &what,
					      const std::string &text) noexcept
{
	shop::check_out(what, text);
}

static void end_calmly(const std::string &way)
{
	assert(way != "calm-assert");
	if (way == "calm-signal")
		kill(getpid(), SIGABRT);
	if (way == "calm-other-thread")
		std::thread(std::terminate).join();
	if (way == "calm-abort")
		abort();
}

extern "C" int run(const char *way_name, const char *what_name)
{
	const std::string way = way_name, what = what_name, text = getenv("CANARY");
	std::exception_ptr kept;

	if (way != "default")
		std::set_terminate(print_and_abort);
	if (way == "main" || way == "default")
		shop::check_out(what, text);
	if (way == "thread")
		std::thread(shop::check_out, what, text).join();
	if (way == "noexcept")
		promise(what, text);
	try {
		shop::check_out(way == "nested" ? "constant" : what, text);
	} catch (...) {
		if (way == "rethrow")
			throw;
		if (way == "nested")
			shop::check_out(what, text);
		end_calmly(way);
		kept = std::current_exception();
	}
	if (way == "pointer")
		std::rethrow_exception(kept);
	std::terminate();
}

int main(int argc, char **argv)
{
	return argc == 3 ? run(argv[1], argv[2]) + 1 : 2;
}
