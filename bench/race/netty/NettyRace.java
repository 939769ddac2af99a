// Mirrors the thread-safe and memory workloads of ../tight_loops.hpp and ../memory.hpp with HashedWheelTimer, at
// 1 ms ticks and 65536 buckets, where its defaults are 100 ms and 512.
// A restart is a cancel and a new timeout.

import io.netty.util.HashedWheelTimer;
import io.netty.util.Timeout;
import io.netty.util.TimerTask;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.util.Arrays;
import java.util.Locale;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Phaser;
import java.util.concurrent.TimeUnit;

public class NettyRace {
  static final int WARM_UPS = 3;
  static final int REPETITIONS = 3;
  static final int REQUESTS_IN_FLIGHT = 64;
  static final int SHARED_OPERATIONS = 400_000;
  static final long SECOND = 1_000_000_000L;
  static final long IDLE_TIMEOUT = 30 * SECOND;
  static final long REQUEST_TIMEOUT = 5 * SECOND;
  static final long MARGIN = 10 * SECOND;
  static final HashedWheelTimer WHEEL = new HashedWheelTimer(1, TimeUnit.MILLISECONDS, 65536);
  static final TimerTask NOTHING = timeout -> {};

  static final class Random {
    long state;

    Random(long seed) {
      state = seed;
    }

    int below(int limit) {
      long mixed = state += 0x9e3779b97f4a7c15L;
      mixed = (mixed ^ mixed >>> 30) * 0xbf58476d1ce4e5b9L;
      mixed = (mixed ^ mixed >>> 27) * 0x94d049bb133111ebL;
      return (int) (((mixed ^ mixed >>> 31) >>> 32) * limit >>> 32);
    }

    long someDelay() {
      return SECOND + below(59_000_000) * 1000L;
    }
  }

  // The object that a timer belongs to. Every use of the timer reads and writes it too.
  static final class Holder {
    long uses = 1;
    Timeout timer;

    Holder(long nanos) {
      timer = start(nanos);
    }

    void restart(long nanos) {
      uses++;
      timer.cancel();
      timer = start(nanos);
    }
  }

  static final class Population {
    final Holder[] holders;
    final Holder[] requests;
    final boolean restarts;
    final Random random;

    Population(int n, long seed, boolean restarts) {
      this.restarts = restarts;
      random = new Random(seed);
      holders = new Holder[n];
      Arrays.setAll(holders, i -> new Holder(restarts ? IDLE_TIMEOUT : MARGIN + random.someDelay()));
      requests = new Holder[restarts ? 0 : REQUESTS_IN_FLIGHT];
      Arrays.setAll(requests, i -> new Holder(MARGIN + REQUEST_TIMEOUT));
    }

    void operate(int count) {
      for (int i = 0; i < count; i++) {
        if (restarts) {
          holders[random.below(holders.length)].restart(IDLE_TIMEOUT);
        } else {
          requests[i % REQUESTS_IN_FLIGHT].restart(MARGIN + REQUEST_TIMEOUT);
        }
      }
    }
  }

  static Timeout start(long nanos) {
    return WHEEL.newTimeout(NOTHING, nanos, TimeUnit.NANOSECONDS);
  }

  static void flush() throws InterruptedException {
    var caughtUp = new CountDownLatch(1);
    WHEEL.newTimeout(timeout -> caughtUp.countDown(), 0, TimeUnit.NANOSECONDS);
    caughtUp.await();
  }

  static void onThreads(boolean restarts, int n, int threads) throws InterruptedException {
    var gate = new Phaser(threads + 1);
    for (int id = 0; id < threads; id++) {
      long seed = id + 1;
      new Thread(() -> {
        var population = new Population(n / threads, seed, restarts);
        while (true) {
          gate.arriveAndAwaitAdvance();
          population.operate(SHARED_OPERATIONS / threads);
          gate.arriveAndAwaitAdvance();
        }
      }).start();
    }
    var samples = new double[REPETITIONS];
    for (int repetition = -WARM_UPS; repetition < REPETITIONS; repetition++) {
      long start = System.nanoTime();
      gate.arriveAndAwaitAdvance();
      gate.arriveAndAwaitAdvance();
      flush();
      if (repetition >= 0) samples[repetition] = (double) (System.nanoTime() - start) / SHARED_OPERATIONS;
    }
    Arrays.sort(samples);
    System.out.printf(Locale.ROOT, "ns=%.2f%n", samples[REPETITIONS / 2]);
  }

  // The live heap after a collection, since a JVM's resident set says nothing.
  static long liveBytes() throws InterruptedException {
    flush();
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }

  public static void main(String[] arguments) throws InterruptedException {
    int n = Integer.parseInt(arguments[2]);
    switch (arguments[1]) {
      case "shared-restart" -> onThreads(true, n, Integer.parseInt(arguments[3]));
      case "shared-start-stop" -> onThreads(false, n, Integer.parseInt(arguments[3]));
      case "memory" -> {
        long before = liveBytes();
        var random = new Random(1);
        var timers = new Timeout[n];
        Arrays.setAll(timers, i -> start(MARGIN + random.someDelay()));
        System.out.printf(Locale.ROOT, "bytes=%.1f%n", (double) (liveBytes() - before) / n);
        Reference.reachabilityFence(timers);
      }
      default -> System.exit(2);
    }
    System.exit(0);
  }
}
