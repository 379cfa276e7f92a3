// Usage: Threads COUNT. Parks that many threads, a few calls deep, and prints "ready".
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

public class Threads {
    static void descend(int depth, CountDownLatch started) {
        if (depth > 0) {
            descend(depth - 1, started);
            return;
        }
        started.countDown();
        for (;;)
            LockSupport.park();
    }

    public static void main(String[] args) throws Exception {
        int count = Integer.parseInt(args[0]);
        CountDownLatch started = new CountDownLatch(count);
        for (int i = 0; i < count; i++) {
            int depth = i % 4;
            new Thread(() -> descend(depth, started)).start();
        }
        started.await();
        System.out.println("ready");
    }
}
