static int shards[4];

__attribute__((noinline)) int pick_shard(unsigned n)
{
	if (n >= 4)
		__builtin_trap();
	return shards[n]++;
}

int main(int argc, char **)
{
	return pick_shard(argc + 8) + 1;
}
