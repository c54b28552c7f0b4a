import java.io.File;

/** Collects until the file named by its argument appears, and exits. If it is there at the start, collects once and idles. */
public class Collect {
    public static void main(String[] args) throws InterruptedException {
        File stop = new File(args[0]);
        Runtime.getRuntime().addShutdownHook(new Thread(System::gc));
        if (stop.exists()) {
            System.gc();
            Thread.sleep(Long.MAX_VALUE);
        }
        while (!stop.exists()) {
            System.out.println("an application's own line");
            System.gc();
            Thread.sleep(50);
        }
    }
}
