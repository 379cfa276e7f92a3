// Parks a thread in each way. With the argument "warm", their methods have been compiled by then.
import java.io.File;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

public class Parked {
    static class Ledger {}

    interface Step {
        void take() throws Exception;
    }

    static final Ledger ledger = new Ledger();
    static final Object bell = new Object();
    static final ReentrantLock lock = new ReentrantLock();
    static final ReentrantReadWriteLock shared = new ReentrantReadWriteLock();
    static final CountDownLatch never = new CountDownLatch(1);
    static final String secret = System.getenv("CANARY") + "!";

    static class Clerk {
        void rest(long millis) throws Exception {
            Thread.sleep(millis);
        }
    }

    static class Deputy extends Clerk {
        void rest(long millis) {}
    }

    static Clerk clerk = new Clerk();

    static void inner(long millis) throws Exception {
        clerk.rest(millis);
    }

    static void middle(long millis) throws Exception {
        inner(millis);
    }

    static void outer(long millis) throws Exception {
        middle(millis);
    }

    static void descend(int depth, long millis) throws Exception {
        if (depth > 0)
            descend(depth - 1, millis);
        else
            outer(millis);
    }

    static void post() {
        synchronized (ledger) {
            ledger.hashCode();
        }
    }

    static void listen() throws Exception {
        synchronized (bell) {
            bell.wait();
        }
    }

    static void hold() throws Exception {
        lock.lock();
        shared.writeLock().lock();
        synchronized (ledger) {
            never.await();
        }
    }

    static class Late {
        static {
            try {
                never.await();
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    static void start(String name, Step step) throws Exception {
        Thread thread = new Thread(() -> {
            try {
                step.take();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name);
        thread.start();
        while (thread.getState() == Thread.State.RUNNABLE)
            Thread.yield();
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; args.length > 0 && i < 30000; i++) {
            descend(3, 0);
            post();
        }
        start("holder", Parked::hold);
        for (int i = 0; i < 3; i++)
            start("poster-" + i, Parked::post);
        start("locker", lock::lock);
        start("reader", shared.readLock()::lock);
        start("a listener with a long name \u5f85", Parked::listen);
        start("sleeper", () -> descend(3, 3600_000));
        start("initialiser", () -> Parked.class.getClassLoader().loadClass("Parked$Late")
            .getDeclaredConstructor().newInstance());
        // Compiled code has assumed that nothing overrides Clerk.rest, and is now deoptimised.
        if (args.length > 1)
            Class.forName("Parked$Deputy");
        new File("ready").createNewFile();
        never.await();
    }
}
