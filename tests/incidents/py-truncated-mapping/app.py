import mmap


def look_up_postcode(index):
    return index[50000:50008]


with open("postcodes.idx", "w+b") as file:
    file.truncate(1 << 16)
    mapped = mmap.mmap(file.fileno(), 0)
    file.truncate(100)
    look_up_postcode(mapped)
