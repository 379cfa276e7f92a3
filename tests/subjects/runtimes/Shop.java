// Runs Tomcat on loopback, with a servlet that never answers. Writes its port to the file "port".
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;
import org.apache.catalina.startup.Tomcat;

public class Shop extends HttpServlet {
    protected synchronized void doGet(HttpServletRequest request, HttpServletResponse response) {
        while (request.getRequestURI().equals("/stuck"))
            LockSupport.park();
    }

    public static void main(String[] args) throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        Tomcat.addServlet(tomcat.addContext("", null), "shop", new Shop()).addMapping("/*");
        tomcat.start();
        Files.writeString(Path.of("port"), "" + tomcat.getConnector().getLocalPort());
        tomcat.getServer().await();
    }
}
