// It makes much garbage, and is still touching its heap for the first time.
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

public class App {
    static volatile byte[] page;

    static synchronized void render() {
        for (int i = 0; i < 20; i++)
            page = new byte[20_000];
    }

    public static void main(String[] args) throws Exception {
        var pool = Executors.newScheduledThreadPool(4);
        for (int i = 0; i < 4; i++)
            pool.scheduleAtFixedRate(App::render, 0, 40, TimeUnit.MILLISECONDS);
        Thread.sleep(300);
        System.out.println("up");
    }
}
