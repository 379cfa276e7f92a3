__attribute__((noinline)) void pad_record(volatile char *record, int len)
{
	for (int i = 0; i <= len; i++)
		record[i] = ' ';
}

int main(int argc, char **)
{
	char *record = new char[15 + argc];

	pad_record(record, 15 + argc);
	delete[] record;
}
