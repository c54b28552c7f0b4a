import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * A Spark job whose stage 2 is GC-bound with Parallel GC and a heap of 512 MiB. A lookup table overflows the old
 * generation, so each collection is a Full GC. The amount of work is fixed, so the paused times of two runs are
 * comparable.
 */
public class SparkJob {
    private static final int ROWS_PER_PAGE = 1024;
    /** About 340 MiB. */
    private static final int PAGE_COUNT = 1320;
    private static final int ROW_BYTES = 240;
    private static final int LOOKUP_COUNT = 1_000_000;

    private static byte[][][] lookupTable;
    static volatile byte[] joinedRow;

    /** Returns the table that all tasks of an executor share, and builds it at the first call. */
    static synchronized byte[][][] getLookupTable() {
        if (lookupTable == null) {
            lookupTable = new byte[PAGE_COUNT][ROWS_PER_PAGE][ROW_BYTES];
        }
        return lookupTable;
    }

    /** Looks up rows, and leaves a short-lived copy of each. */
    static int joinPartition(int partition) {
        byte[][][] table = getLookupTable();
        for (int key = 0; key < LOOKUP_COUNT; key++) {
            joinedRow = java.util.Arrays.copyOf(table[key % PAGE_COUNT][key % ROWS_PER_PAGE], 4 * ROW_BYTES);
        }
        return partition;
    }

    public static void main(String[] arguments) {
        try (JavaSparkContext context = new JavaSparkContext(new SparkConf().setAppName("lookup-join"))) {
            context.parallelize(List.of(0, 1), 2).count();
            context.parallelize(List.of(0), 1).map(partition -> getLookupTable().length).count();
            context.parallelize(List.of(0, 1, 2, 3), 4).map(SparkJob::joinPartition).count();
        }
    }
}
