// Never rests. The line of each call names its callee, so a stack can be checked against this.
import java.io.File;
import java.util.Arrays;

public class Busy extends Thread {
    static volatile Object kept;
    static volatile long sum;

    static long leaf(int n) {
        long total = 0;
        for (int i = 0; i < n; i++)
            total += (long) i * i % 7;
        return total;
    }

    static void fail(int n) {
        throw new IllegalStateException("no " + leaf(n));
    }

    static long recover(int n) {
        try {
            fail(n);
            return 0;
        } catch (IllegalStateException e) {
            return leaf(n);
        }
    }

    static long descend(int n) {
        if (n > 0)
            return descend(n - 1) + 1;
        return leaf(200 + (int) (System.nanoTime() & 7));
    }

    static synchronized void copy(int n) {
        kept = Arrays.copyOf(new long[n], 2 * n);
    }

    static void work() {
        for (int round = 0;; round++) {
            sum += descend(round % 9);
            sum += leaf(round % 300);
            copy(round % 100);
            if (round % 64 == 0)
                sum += recover(5);
        }
    }

    public void run() {
        work();
    }

    public static void main(String[] args) throws Exception {
        new Busy().start();
        new File("ready").createNewFile();
        work();
    }
}
