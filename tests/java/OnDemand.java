import java.io.BufferedReader;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;

/**
 * Collects only on request, so that a test knows the number of pauses.
 *
 * <p>For each line on stdin it prints {@code done} on stderr. A number is a count of calls of
 * System.gc(), and any other line is the path of a file to open for appending.
 */
public final class OnDemand {
    private static FileOutputStream openFile;

    public static void main(String[] args) throws IOException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            if (Character.isDigit(line.charAt(0))) {
                for (int i = Integer.parseInt(line); i > 0; i--) {
                    System.gc();
                }
            } else {
                openFile = new FileOutputStream(line, true);
            }
            System.err.println("done");
        }
    }
}
