import java.net.Socket;
import java.util.concurrent.locks.ReentrantLock;

public class App {
    static final ReentrantLock rates = new ReentrantLock();

    static void quotePrice() {
        rates.lock();
        rates.unlock();
    }

    static void refreshRates(int port) throws Exception {
        rates.lock();
        try (Socket feed = new Socket("127.0.0.1", port)) {
            for (int i = 0; i < 20; i++)
                new Thread(App::quotePrice, "http-" + i).start();
            feed.getOutputStream().write("GET /rates\n".getBytes());
            System.out.println("up");
            feed.getInputStream().read();
        } finally {
            rates.unlock();
        }
    }

    public static void main(String[] args) throws Exception {
        refreshRates(Integer.parseInt(args[0]));
    }
}
