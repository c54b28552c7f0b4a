/**
 * The application that the guides in docs/guides monitor. Java 8 and later.
 *
 * It handles simulated orders for ten minutes, and calls System.gc() once a second.
 */
public class Shop {
    private static final int DURATION_SECONDS = 600;
    private static final int ORDERS_PER_SECOND = 20;
    private static final int OBJECTS_PER_ORDER = 5_000;

    /** The latest orders. They are the live set, which each Full GC must traverse. */
    private static final byte[][][] recentOrders = new byte[50][][];
    private static int orderCount;

    public static void main(String[] arguments) throws InterruptedException {
        for (int second = 0; second < DURATION_SECONDS; second++) {
            for (int i = 0; i < ORDERS_PER_SECOND; i++) {
                handleOrder();
                Thread.sleep(1000 / ORDERS_PER_SECOND);
            }
            exportReport();
        }
    }

    private static void handleOrder() {
        recentOrders[orderCount % recentOrders.length] = new byte[OBJECTS_PER_ORDER][16];
        orderCount++;
    }

    /** Has the defect that the guides find: it requests a Full GC. */
    private static void exportReport() {
        System.gc();
    }
}
