#!/usr/bin/env -S python3 -B
"""Measures the durable timers beside graphile-worker, pg-boss and BullMQ, on one PostgreSQL server of its own.

Every worker process has 24 handlers. docs/durable.md describes the workloads.
"""
import argparse
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from processes import Contender, Process, Server, contenders, sql

PARTS = ["lateness", "rate", "million", "recovery"]
BACKLOG = 100_000
LONGEST_DRAIN = 5
LONGEST_RECOVERY = 65
IDLE_SECONDS = 50


class Lateness(NamedTuple):
    median: float
    high: float  # the 95th percentile
    megabytes: float


def lateness(contender: Contender, url: str) -> Lateness:
    """Another process adds 100 jobs over two seconds, each due from half a second to one and a half later."""
    jobs = 100
    choices = random.Random(1)
    with contender.start("work", url) as worker, contender.start("add", url) as producer:
        worker.say()
        time.sleep(0.5)
        for _ in range(jobs):
            producer.say(round((time.time() + choices.uniform(0.5, 1.5)) * 1000))
            time.sleep(0.02)
        late = sorted(float(worker.hear()) for _ in range(jobs))
        return Lateness(statistics.median(late), late[jobs * 95 // 100], worker.peak_megabytes())


def rate(contender: Contender, url: str) -> float:
    """Two processes drain a backlog. A job counts once the store has it as finished."""
    contender.fill(url, BACKLOG)
    sql(url, "vacuum analyze", "checkpoint")
    with ExitStack() as stack:
        workers = [stack.enter_context(contender.start("work", url)) for _ in range(2)]

        def handled_by(worker: Process) -> int:
            worker.say()
            return int(worker.hear())

        start = time.monotonic()
        for worker in workers:
            worker.say()
        while time.monotonic() - start < LONGEST_DRAIN and sum(map(handled_by, workers)) < BACKLOG:
            time.sleep(0.02)
        while (unfinished := int(sql(url, contender.count_unfinished))) and time.monotonic() - start < LONGEST_DRAIN:
            pass
        elapsed = time.monotonic() - start
    return (BACKLOG - unfinished) / elapsed


def recovery(contender: Contender, url: str) -> float | None:
    """From the kill of a worker that has just begun a job, until one that was idle begins it again."""
    with contender.start("hang", url) as doomed, contender.start("work", url) as heir:
        with contender.start("add", url) as producer:
            doomed.say()
            producer.say(round(time.time() * 1000))
            doomed.hear()
        heir.say()
        doomed.kill()
        start = time.monotonic()
        try:
            heir.hear(LONGEST_RECOVERY)
        except TimeoutError:
            return None
        return time.monotonic() - start


def idle_statements(contender: Contender, server: Server) -> float:
    """In five seconds, on average."""
    database = server.new_database()
    sql(server.url(), f"alter database {database} set log_statement = 'all'")
    with contender.start("work", server.url(database)) as worker:
        worker.say()
        time.sleep(7.5)
        before = server.statements_logged(database)
        time.sleep(IDLE_SECONDS)
        return (server.statements_logged(database) - before) * 5 / IDLE_SECONDS


def compare_lateness(server: Server, everyone: list[Contender]) -> None:
    print("Lateness of a delayed job, in ms: the median and the 95th percentile")
    for contender in everyone:
        result = lateness(contender, server.url(server.new_database()))
        print(f"  {contender.title:28}{result.median:10.1f}{result.high:10.1f}", flush=True)


def compare_rates(server: Server, everyone: list[Contender]) -> None:
    print("Empty jobs drained a second")
    for contender in everyone:
        database = server.new_database()
        print(f"  {contender.title:28}{rate(contender, server.url(database)):10,.0f}", flush=True)
        server.drop(database)


def compare_with_a_million(server: Server, ours: Contender) -> None:
    """The difference is small beside the machine's noise, so the two stores take turns, and each figure is a median."""
    print("horolog with timers waiting: median lateness in ms, jobs a second, and a worker's peak memory in MB")
    databases = {waiting: server.new_database() for waiting in (0, 1_000_000)}
    for waiting, database in databases.items():
        ours.fill(server.url(database), 0)
        sql(server.url(database), "select count(horolog.timer('schedule', 'job', gen_random_uuid()::text, "
            f"now() + '1 hour' + random() * '30 days'::interval)) from generate_series(1, {waiting})",
            "vacuum analyze", "checkpoint")
    urls = [server.url(database) for database in databases.values()]
    late = [[lateness(ours, url) for url in urls] for _ in range(3)]
    rates = [[rate(ours, url) for url in urls] for _ in range(3)]
    for index, waiting in enumerate(databases):
        print(f"  {waiting:<28,}{statistics.median(turn[index].median for turn in late):10.2f}"
              f"{statistics.median(turn[index] for turn in rates):10,.0f}"
              f"{max(turn[index].megabytes for turn in late):10.1f}", flush=True)
    for database in databases.values():
        server.drop(database)


def compare_recovery_and_idling(server: Server, everyone: list[Contender]) -> None:
    """Both are mostly waiting, so all run at once."""
    print("Seconds until a killed worker's job runs again, and an idle worker's statements in 5 s")
    defaults = [contender for contender in everyone if "," not in contender.title]
    with ThreadPoolExecutor(2 * len(defaults)) as pool:
        recoveries = [pool.submit(recovery, contender, server.url(server.new_database())) for contender in defaults]
        idlers = [pool.submit(idle_statements, contender, server) for contender in defaults]
        for contender, seconds, statements in zip(defaults, recoveries, idlers):
            waited = f"over {LONGEST_RECOVERY}" if seconds.result() is None else f"{seconds.result():.2f}"
            print(f"  {contender.title:28}{waited:>10}{statements.result():10.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", metavar="DIR", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, type=str.lower)
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    options = parser.parse_args()
    everyone = contenders(options.programs.absolute())[:1 if options.alone else None]
    if not Path(everyone[0].command[0]).exists():
        parser.error(f"there is no durable-contender in {options.programs}: build the target bench-programs")

    serving = Process([everyone[0].command[0], "serve"])
    try:
        server = Server(serving)
        if "lateness" in options.only:
            compare_lateness(server, [each for each in everyone if "claim_ahead" not in each.title])
        if "rate" in options.only:
            compare_rates(server, everyone)
        if "million" in options.only:
            compare_with_a_million(server, everyone[0])
        if "recovery" in options.only:
            compare_recovery_and_idling(server, everyone)
    finally:
        serving.finish()


if __name__ == "__main__":
    main()
