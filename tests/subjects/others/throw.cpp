// Throws an exception, which it catches if it has one argument. With two, it throws none.
#include <stdexcept>

namespace shop
{
template <typename T> struct basket {
	__attribute__((noinline)) static void check_out(T total)
	{
		if (total > 0)
			throw std::runtime_error("the card was declined");
	}
};
} // namespace shop

int main(int argc, char **)
{
	if (argc == 3)
		std::terminate();
	if (argc == 1)
		shop::basket<int>::check_out(argc);
	try {
		shop::basket<int>::check_out(argc);
	} catch (const std::exception &) {
		return 0;
	}
	return 1;
}
