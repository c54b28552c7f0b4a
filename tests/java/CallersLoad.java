/** Allocates continuously and calls System.gc() periodically, as a load for measuring JFR and its reader. */
public class CallersLoad {
    /** Prevents the JIT compiler from eliminating allocations. */
    static volatile Object sink;

    /** Arguments: seconds to run, microseconds to sleep per 100 kB allocated, milliseconds between calls. */
    public static void main(String[] args) throws Exception {
        long endTimeNanos = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L;
        long sleepNanos = Long.parseLong(args[1]) * 1_000L;
        long callIntervalNanos = Long.parseLong(args[2]) * 1_000_000L;
        long nextCallTimeNanos = System.nanoTime() + callIntervalNanos;
        while (System.nanoTime() < endTimeNanos) {
            for (int i = 0; i < 100; i++) {
                sink = new byte[1000];
            }
            java.util.concurrent.locks.LockSupport.parkNanos(sleepNanos);
            if (System.nanoTime() > nextCallTimeNanos) {
                System.gc();
                nextCallTimeNanos += callIntervalNanos;
            }
        }
    }
}
