import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.ByteBuffer;
import java.rmi.Remote;
import java.rmi.server.RMIServerSocketFactory;
import java.rmi.server.UnicastRemoteObject;
import java.util.concurrent.CyclicBarrier;
import jdk.jfr.Recording;

/** Reads one command per line from stdin, executes it, and echoes the line. Most commands request a GC. */
public class CallersApp {
    static class Service implements Remote {}

    /** Prevents the JIT compiler from eliminating allocations. */
    static volatile Object sink;
    static volatile ByteBuffer buffer = ByteBuffer.allocateDirect(6 << 20);

    static void callSystemGc() {
        System.gc();
    }

    static void callRuntimeGc() {
        Runtime.getRuntime().gc();
    }

    /** With -XX:MaxDirectMemorySize=8m, the new buffer fits only after a collection. */
    static void allocateDirectBuffer() {
        buffer = null;
        buffer = ByteBuffer.allocateDirect(6 << 20);
    }

    /** Like allocateDirectBuffer, from a second call site. */
    static void replaceDirectBuffer() {
        buffer = null;
        buffer = ByteBuffer.allocateDirect(6 << 20);
    }

    /** RMI requests a GC while an object is exported, once per sun.rmi.dgc.server.gcInterval. */
    static void serveRmi(long durationMillis) throws Exception {
        Service service = new Service();
        RMIServerSocketFactory loopback = port -> new ServerSocket(port, 1, InetAddress.getLoopbackAddress());
        UnicastRemoteObject.exportObject(service, 0, null, loopback);
        Thread.sleep(durationMillis);
        UnicastRemoteObject.unexportObject(service, true);
        // RMI's GC Daemon thread exits at its next wakeup, after any collection that it has started.
        while (Thread.getAllStackTraces().keySet().stream().anyMatch(t -> t.getName().contains("GC Daemon"))) {
            Thread.sleep(20);
        }
    }

    /** Eight threads call System.gc() five times each, so that several calls share one collection. */
    static void callFromManyThreads() throws Exception {
        CyclicBarrier completionBarrier = new CyclicBarrier(9);
        for (int i = 0; i < 8; i++) {
            new Thread(() -> callSystemGcRepeatedly(completionBarrier)).start();
        }
        completionBarrier.await();
    }

    static void callSystemGcRepeatedly(CyclicBarrier completionBarrier) {
        for (int i = 0; i < 5; i++) {
            System.gc();
        }
        try {
            completionBarrier.await();
        } catch (Exception exception) {
            throw new IllegalStateException(exception);
        }
    }

    /** Starting and stopping a recording each begin a new chunk. */
    static void rotateJfrChunk() {
        try (Recording recording = new Recording()) {
            recording.start();
        }
    }

    public static void main(String[] args) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            for (int i = 0; i < 20_000; i++) {
                sink = new byte[1000];
            }
            switch (line) {
                case "system-gc" -> callSystemGc();
                case "runtime-gc" -> callRuntimeGc();
                case "jmx" -> ManagementFactory.getMemoryMXBean().gc();
                case "direct" -> allocateDirectBuffer();
                case "other-direct" -> replaceDirectBuffer();
                case "rmi" -> serveRmi(1200);
                case "concurrent" -> callFromManyThreads();
                case "rotate-chunk" -> rotateJfrChunk();
                default -> throw new IllegalArgumentException("unknown command: " + line);
            }
            System.out.println(line);
        }
    }
}
