import java.io.File;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * A Spark job with one task. On executor 1 the task fills the heap, which kills the executor. On any other executor it
 * waits until the file named by the argument exists, and then calls System.gc() three times.
 */
public class ExhaustHeap {
    public static void main(String[] args) {
        String stopFile = args[0];
        try (JavaSparkContext spark = new JavaSparkContext()) {
            spark.parallelize(Collections.singletonList(0), 1).foreach(unused -> runTask(stopFile));
        }
    }

    static void runTask(String stopFile) throws InterruptedException {
        if (SparkEnv.get().executorId().equals("1")) {
            List<byte[]> retained = new ArrayList<>();
            while (true) {
                retained.add(new byte[10_000]);
            }
        }
        while (!new File(stopFile).exists()) {
            Thread.sleep(100);
        }
        for (int i = 0; i < 3; i++) {
            System.gc();
        }
    }
}
