"""The rows of the race: what is measured, against whom, and the lead that horolog aims for."""
from dataclasses import dataclass

# Each is a variant of the program race-<its first word>.
READ_THE_CLOCK = ("asio", "folly", "go", "tokio")
LOOPS = ("libev", "libuv", "libevent", "libevent-common", *READ_THE_CLOCK)
NATIVE_LOOPS = tuple(peer for peer in LOOPS if peer not in ("go", "tokio"))
SERVICES = ("asio-thread", "libevent-thread", "go", "tokio", "netty")

UNITS = {"ns": "ns", "pause_us": "µs", "p50_us": "µs", "bytes": "B"}


@dataclass(frozen=True)
class Row:
    part: str
    title: str
    ours: str
    peers: tuple[str, ...]
    arguments: tuple[str | int, ...]
    target: float | None
    figure: str = "ns"


def loop_rows(ours: str, style: str, peers: tuple[str, ...], targets: tuple[float, float, float]) -> list[Row]:
    to_start, to_churn, to_keep_alive = targets
    workloads = [
        ("start", "construct and start", to_start),
        ("restart-later", "restart, later", to_churn),
        ("restart-random", "restart, at random", to_churn),
        ("start-stop", "start and stop", to_churn),
    ]
    rows = [
        Row("loop", f"{title}, {size}, {style}", ours, peers, (workload, n), target)
        for workload, title, target in workloads
        for n, size in ((1000, "1k"), (1_000_000, "1M"))
    ]
    native = tuple(peer for peer in peers if peer in NATIVE_LOOPS)
    return [*rows, Row("loop", f"keep-alive, 100k, {style}", ours, native, ("keep-alive", 100_000), to_keep_alive)]


EXPIRE = ("expire", 1_000_000)
PRECISE = (*LOOPS, "libevent-precise")

ROWS = [
    *loop_rows("horolog", "start(d)", READ_THE_CLOCK, (2, 2, 2)),
    *loop_rows("horolog-turn-time", "turn time", LOOPS, (1.5, 3, 2)),
    Row("expiry", "expire 1M, 1 ms slack: CPU each", "horolog-slack", LOOPS, EXPIRE, 2),
    Row("expiry", "expire 1M, 1 ms slack: longest turn", "horolog-slack", NATIVE_LOOPS, EXPIRE, 3, "pause_us"),
    Row("expiry", "expire 1M, exact: CPU each, precise peer", "horolog", ("asio",), EXPIRE, 1),
    Row("expiry", "expire 1M, exact: CPU each, any peer", "horolog", LOOPS, EXPIRE, None),
    *[
        Row("threads", f"thread-safe {title}, {who}", "horolog-runtime", SERVICES, (workload, 100_000, count), 1.5)
        for workload, title in (("shared-restart", "restart"), ("shared-start-stop", "start and stop"))
        for count, who in ((1, "1 thread"), (2, "2 threads"), (8, "8 threads"))
    ],
    Row("select", "select with timeout, message ready", "horolog", ("go",), ("select", 1, 1), None),
    Row("select", "select with timeout, buffered channel", "horolog", ("go",), ("select", 128, 2), None),
    Row("select", "select with timeout, rendezvous", "horolog", ("go",), ("select", 0, 2), None),
    Row("lateness", "median lateness at 200 µs, Loop", "horolog", PRECISE, ("lateness", 200), 0.9, "p50_us"),
    Row("lateness", "median lateness at 200 µs, Runtime", "horolog-runtime", PRECISE, ("lateness", 200), 0.9, "p50_us"),
    Row("memory", "memory per timer, Loop", "horolog", (*LOOPS, "netty"), ("memory", 1_000_000), 0.97, "bytes"),
    Row("memory", "memory per timer, Runtime", "horolog-runtime", (*LOOPS, "netty"), ("memory", 1_000_000), 0.97, "bytes"),
]
