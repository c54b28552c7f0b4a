import java.util.ArrayList;
import java.util.List;

/** Retains small arrays until it dies of an OutOfMemoryError. */
public class FillHeap {
    public static void main(String[] args) {
        List<byte[]> retained = new ArrayList<>();
        while (true) {
            retained.add(new byte[10_000]);
        }
    }
}
