/** An exec probe. Its pause must not be counted as one of the application's. */
public class Probe {
    public static void main(String[] args) {
        System.gc();
    }
}
