import java.nio.ByteBuffer;
import java.util.stream.IntStream;

/** Compiled code, threads, collections, faults that become exceptions, and a child process. */
public class Workload {
    static ByteBuffer kept = ByteBuffer.allocateDirect(32 << 20);

    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static int survive(int[] absent) {
        try {
            return absent.length;
        } catch (NullPointerException expected) {
            try {
                return fibonacci(Integer.MAX_VALUE);
            } catch (StackOverflowError alsoExpected) {
                return 1;
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println(IntStream.range(30, 38).parallel().map(n -> fibonacci(n) + survive(null)).sum());
        System.gc();
        System.out.println(new ProcessBuilder("sh", "-c", "exit 3").start().waitFor());
    }
}
