"""The server and the contenders of the durable timers' benchmark, as processes."""
import itertools
import os
import re
import select
import subprocess
import time
from pathlib import Path
from typing import NamedTuple


class Process:
    """One that is spoken to in lines. It is killed at the end of a `with`."""

    def __init__(self, command: list[str]) -> None:
        self.child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.unread = b""

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()

    def finish(self) -> None:
        self.child.communicate()

    def say(self, line: object = "") -> None:
        assert self.child.stdin
        self.child.stdin.write(f"{line}\n".encode())

    def hear(self, seconds: float = 120) -> str:
        assert self.child.stdout
        limit = time.monotonic() + seconds
        while b"\n" not in self.unread:
            if not select.select([self.child.stdout], [], [], max(limit - time.monotonic(), 0))[0]:
                raise TimeoutError(f"{self.child.args!r} says nothing")
            if not (more := os.read(self.child.stdout.fileno(), 65536)):
                raise EOFError(f"{self.child.args!r} has ended")
            self.unread += more
        line, self.unread = self.unread.split(b"\n", 1)
        return line.decode()

    def peak_megabytes(self) -> float:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.child.pid}/status").read_text())[0]) / 1000


class Contender(NamedTuple):
    title: str
    command: list[str]
    count_unfinished: str  # SQL

    def start(self, command: str, url: str) -> Process:
        process = Process([*self.command, command, url])
        while process.hear() != "ready":
            pass
        return process

    def fill(self, url: str, count: int) -> None:
        subprocess.run([*self.command, "fill", url, str(count)], stdin=subprocess.DEVNULL, check=True)


def contenders(programs: Path) -> list[Contender]:
    """Ours comes first. Only those that are installed."""
    ours = str(programs / "durable-contender")
    timers = "select count(*) from horolog.jobs where kind = 'job' and key <> '' and failure = 0 and not paused"
    timers += " and wake <= extract(epoch from now())::bigint * 1000000 + 1000000"
    found = [Contender("horolog", [ours, "horolog"], timers),
             Contender("horolog, claim_ahead = 0", [ours, "horolog-unbatched"], timers)]
    node = [str(programs / "durable-peers/node"), str(programs / "durable-peers/peers.mjs")]
    if Path(node[0]).exists():
        graphile = "select count(*) from graphile_worker._private_jobs"
        boss = "select count(*) from pgboss.job where name = 'job' and state < 'completed'"
        bull = "select count(*) from bullmq.job where state <> 'completed'"
        found += [Contender("graphile-worker", [*node, "graphile"], graphile),
                  Contender("graphile-worker, batching", [*node, "graphile-batching"], graphile),
                  Contender("pg-boss", [*node, "boss"], boss),
                  Contender("pg-boss, batching", [*node, "boss-batching"], boss),
                  Contender("BullMQ", [*node, "bullmq"], bull)]
    return found


def sql(url: str, *statements: str) -> str:
    command = ["psql", "-XqAt", "-vON_ERROR_STOP=1", url, *(f"-c{statement}" for statement in statements)]
    return subprocess.check_output(command, text=True).strip()


class Server:
    """It flushes every commit to the disk. Each measurement gets a database of its own."""

    def __init__(self, process: Process) -> None:
        self.folder = Path(process.hear())
        self.numbers = itertools.count()

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://horolog@/{database}?port=5432&host={self.folder}"

    def new_database(self) -> str:
        name = f"run{next(self.numbers)}"
        sql(self.url(), f"create database {name}")
        return name

    def drop(self, database: str) -> None:
        """So that no vacuum of it disturbs the next measurement."""
        sql(self.url(), f"drop database {database} with (force)")

    def statements_logged(self, database: str) -> int:
        log = (self.folder / "log").read_text(errors="replace")
        return len(re.findall(rf"^{database} LOG:  (statement|execute)", log, re.MULTILINE))
