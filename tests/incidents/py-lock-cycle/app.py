import threading
import time

stock, orders, both = threading.Lock(), threading.Lock(), threading.Barrier(3)


def reserve_stock():
    with stock:
        both.wait()
        with orders:
            pass


def release_stock():
    with orders:
        both.wait()
        with stock:
            pass


for work in reserve_stock, release_stock:
    threading.Thread(target=work).start()
both.wait()
print("up", flush=True)
while True:
    time.sleep(0.2)
