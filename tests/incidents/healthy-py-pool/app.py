import concurrent.futures
import queue
import threading
import time

for wait in threading.Event().wait, queue.Queue().get, threading.Semaphore(0).acquire:
    threading.Thread(target=wait).start()
with concurrent.futures.ThreadPoolExecutor(8) as pool:
    list(pool.map(time.sleep, [0.05] * 8))
    print("up", flush=True)
    while True:
        pool.submit(sum, range(1000)).result()
        time.sleep(0.05)
