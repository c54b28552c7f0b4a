import java.io.File;
import java.util.Collections;
import java.util.Random;
import org.apache.spark.api.java.JavaSparkContext;

/** A Spark job that allocates until the file named by its argument exists. */
public class Churn {
    // About 50 MB, replaced at random, so that objects get promoted.
    static final byte[][] live = new byte[50_000][];

    static {
        // A pause during shutdown, which Prometheus gets only if the sidecar lingers.
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.gc()));
    }

    public static void main(String[] args) {
        try (JavaSparkContext spark = new JavaSparkContext()) {
            do {
                spark.parallelize(Collections.singletonList(0), 1).foreach(unused -> allocateAndCollect());
            } while (!new File(args[0]).exists());
        }
    }

    static void allocateAndCollect() throws InterruptedException {
        Random random = new Random();
        for (int i = 0; i < 100_000; i++) {
            live[random.nextInt(live.length)] = new byte[1000];
            if (i % 1000 == 0) Thread.sleep(10);
        }
        System.gc();
    }
}
