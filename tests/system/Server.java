import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

/** Answers each connection with one word. */
public class Server {
    public static void main(String[] arguments) throws Exception {
        try (ServerSocket server = new ServerSocket(8081, 8, InetAddress.getLoopbackAddress())) {
            while (true) {
                try (Socket client = server.accept()) {
                    client.getOutputStream().write("served\n".getBytes());
                }
            }
        }
    }
}
