import os
import time

for n in range(10**9):
    os.read(os.open("geo-ranges.db", os.O_RDONLY), 100)
    time.sleep(0.02)
    if n == 50:
        print("up", flush=True)
