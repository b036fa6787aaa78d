// The parts of a JVM that use malloc: compilers, threads, monitors, class loaders, zlib, buffers.
import java.io.*;
import java.lang.reflect.Proxy;
import java.net.*;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.*;
import java.util.stream.*;
import java.util.zip.*;

public class Workload {
    static long maps(int seed) {
        var random = new Random(seed);
        var map = new TreeMap<String, Integer>();
        for (int i = 0; i < 50_000; i++) map.merge("k" + random.nextInt(9000), i, Integer::sum);
        return map.hashCode();
    }

    static long buffers(int seed) {
        var kept = new ArrayList<ByteBuffer>();
        for (int i = 0; i < 2000; i++) {
            var buffer = ByteBuffer.allocateDirect(8 + i % 50 * 40).putLong(0, seed * i);
            if (i % 7 == 0) kept.add(buffer);
        }
        System.gc();
        return kept.stream().mapToLong(buffer -> buffer.getLong(0)).sum();
    }

    static long zlib(int seed) throws IOException {
        var text = IntStream.range(0, 20_000).mapToObj(i -> "" + i * seed);
        var packed = new ByteArrayOutputStream();
        try (var out = new GZIPOutputStream(packed)) {
            out.write(text.collect(Collectors.joining()).getBytes());
        }
        try (var in = new GZIPInputStream(new ByteArrayInputStream(packed.toByteArray()))) {
            return Arrays.hashCode(in.readAllBytes());
        }
    }

    static long loaders(int seed) throws Exception {
        long sum = 0;
        for (int i = 0; i < 20; i++) {
            var proxy = Proxy.newProxyInstance(new URLClassLoader(new URL[0]),
                new Class<?>[] {Callable.class}, (self, method, arguments) -> seed);
            sum += (Integer) ((Callable<?>) proxy).call();
        }
        return sum;
    }

    static long children(int seed) throws Exception {
        return new ProcessBuilder("sh", "-c", "exit " + seed).start().waitFor();
    }

    interface Task { long run(int seed) throws Exception; }

    static void check(String name, Task task) throws Exception {
        var pool = Executors.newFixedThreadPool(4);
        var jobs = IntStream.range(0, 16).<Callable<Long>>mapToObj(seed -> () -> task.run(seed));
        long digest = 0;
        try {
            for (var result : pool.invokeAll(jobs.toList())) digest = 31 * digest + result.get();
        } finally {
            pool.shutdown();
        }
        System.out.println(name + " " + digest);
    }

    // Leaves pages sparse for long enough that compact=1 merges them, and writes to them meanwhile.
    static long sparse() throws InterruptedException {
        var random = new Random(1);
        var kept = new ArrayList<ByteBuffer>();
        for (int i = 0; i < 100_000; i++) kept.add(ByteBuffer.allocateDirect(200));
        kept.removeIf(buffer -> random.nextInt(16) > 0);
        System.gc();
        for (int round = 0; round < 50; round++) {
            for (var buffer : kept) buffer.putLong(0, buffer.getLong(0) + random.nextInt());
            Thread.sleep(100);
        }
        return kept.hashCode();
    }

    public static void main(String[] arguments) throws Exception {
        check("maps", Workload::maps);
        check("buffers", Workload::buffers);
        check("zlib", Workload::zlib);
        check("loaders", Workload::loaders);
        check("children", Workload::children);
        System.out.println("sparse " + sparse());
    }
}
