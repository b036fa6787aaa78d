"""The sets of workloads, and the columns and table that suit each."""

import shlex
import shutil
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from harness import SCRATCH, SMALL_PAGES, Service, Workload
from tables import (
    FigureTable,
    OutcomeTable,
    PauseTable,
    RankingTable,
    ServerTable,
    SharingTable,
    Table,
    WaitTable,
)

PROGRAMS = Path(__file__).resolve().parent / "programs"
AUDIT_SCRIPTS = PROGRAMS.parent / "audit"
REDIS = ["sh", f"{PROGRAMS.parent}/servers/redis.sh"]
POSTGRES = ["sh", f"{PROGRAMS.parent}/servers/postgres.sh"]

# The columns of the audit set, whose names audit/under goes by.
TOOLS = ["plain", "heaptrack", "audit", "audit-sampled"]

# The distribution's programs, rather than a version manager's shims in front of them.
SYSTEM_PATH = "/usr/bin:/bin"

SPEED = ("rate", "p99")

HELD = "MiB that the system holds for the process"


@dataclass
class WorkloadSet:
    title: str
    workloads: list[Workload]
    columns: list[str]  # the baseline first
    table: Table = field(default_factory=Table)
    runs: int = 5
    is_timed: bool = True


def redis(name: str, load: list[str], *flags: str, **service: Any) -> Workload:
    command = ["redis-server", "--port", "0", "--unixsocket", f"{SCRATCH}/socket"]
    command += ["--dir", SCRATCH, "--save", "", *flags]
    steps = Service([*REDIS, "ready"], [*REDIS, *load], **service)
    return Workload(name, command, "redis-server", {"PATH": SYSTEM_PATH}, steps)


def following_malloc_conf(workload: Workload) -> Workload:
    """Redis switches jemalloc's background thread itself, whatever MALLOC_CONF says."""
    script = (
        "case $MALLOC_CONF in *background_thread:true*) on=yes ;; *) on=no ;; esac;"
        ' exec "$0" "$@" --jemalloc-bg-thread $on'
    )
    return replace(workload, command=["sh", "-c", script, *workload.command])


def postgres() -> Workload:
    programs = str(max(Path("/usr/lib/postgresql").glob("*/bin"), default="/usr/bin"))
    step = {name: [*POSTGRES, name, programs] for name in ("prepare", "serve", "ready", "load")}
    service = Service(step["ready"], step["load"], metrics=SPEED, prepare=step["prepare"])
    return Workload("postgres", step["serve"], f"{programs}/postgres", {}, service)


def servers() -> list[Workload]:
    writes = redis("redis", ["write", "200000"], metrics=SPEED)
    # jemalloc gives pages back over ten seconds.
    eviction = replace(redis("redis-evict", ["evict"], settle_seconds=12), runs=1)
    return [following_malloc_conf(writes), following_malloc_conf(eviction), postgres()]


def real_programs() -> list[Workload]:
    environment = {"PATH": SYSTEM_PATH, "PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"}
    commands = {
        "perl": ["perl", f"{PROGRAMS}/records.pl"],
        "lua": ["lua5.4", f"{PROGRAMS}/tables.lua"],
        "python3": ["python3", f"{PROGRAMS}/documents.py"],
        "jq": ["jq", "-nrf", f"{PROGRAMS}/groups.jq"],
        "gawk": ["gawk", "-f", f"{PROGRAMS}/words.awk"],
        "sqlite3": ["sqlite3", ":memory:", f'.read "{PROGRAMS}/orders.sql"'],
        "ruby": ["ruby", "--disable-gems", f"{PROGRAMS}/reports.rb"],
    }
    programs = [Workload(name, words, words[0], environment) for name, words in commands.items()]
    return [*programs, redis("redis", ["write", "40000"])]


def audited(workload: Workload, tenure: Path) -> Workload:
    environment = {**workload.environment, "BENCH_TENURE": str(tenure)}
    command = [f"{AUDIT_SCRIPTS}/under", *workload.command]
    if workload.service:
        command = [*REDIS, "around", shlex.join(workload.service.load), *command]
    return replace(workload, command=command, environment=environment, service=None)


def collector_workload(built: Path, name: str, *arguments: object) -> Workload:
    # Each column runs its own build of the same source.
    script = 'exec "$0-$TENURE_COLUMN" "$@"'
    command = ["sh", "-c", script, f"{built}/bench", *map(str, arguments)]
    return Workload(name, command, f"{built}/bench-libgc")


def wait_workloads(built: Path) -> list[Workload]:
    def row(name: str, gigabytes: int, garbage: int, kind: str = "", **setting: str) -> Workload:
        title = "-".join(filter(None, [name, f"{gigabytes}GB", kind]))
        workload = collector_workload(built, title, name, 1024 * gigabytes, 1024 * garbage)
        return replace(workload, environment=setting)

    untracked = {"kind": "untracked", "TENURE_OPTIONS": "write_tracking=0"}
    inspected = {"kind": "inspect", "BENCH_INSPECTOR": f"{built.parent}/tenure"}
    return [
        row("trees", 1, 3),
        row("trees", 1, 3, **untracked),
        row("hash-table", 1, 3),
        row("hash-table", 1, 3, **untracked),
        row("trees", 1, 0, **inspected),
        row("trees", 4, 6),
        row("trees", 4, 6, **untracked),
        row("trees", 4, 0, **inspected),
    ]


def all_sets(built: Path, chosen_columns: list[str]) -> dict[str, WorkloadSet]:
    def own(name: str, program: str, *arguments: object) -> Workload:
        return Workload(name, [f"{built}/{program}", *map(str, arguments)], f"{built}/{program}")

    def listed(program: str) -> list[str]:
        return subprocess.check_output([built / program], text=True).split()

    def each_of(*programs: str) -> list[Workload]:
        return [own(name, program, name) for program in programs for name in listed(program)]

    allocators = ["jemalloc", *(c for c in chosen_columns if c != SMALL_PAGES), "tenure"]
    ranked = allocators + [c for c in chosen_columns if c == SMALL_PAGES]
    collectors = ["libgc", "tenure-collect"]
    return {
        "alloc": WorkloadSet(
            "Allocator-bound", each_of("bench-alloc", "bench-alloc-cxx"), ranked, RankingTable()
        ),
        "programs": WorkloadSet("Real programs", real_programs(), ranked, RankingTable()),
        "servers": WorkloadSet(
            "Servers",
            servers(),
            ["jemalloc", "jemalloc-bg", *(c for c in allocators if c == "glibc"), "tenure"],
            ServerTable(),
        ),
        "startup": WorkloadSet(
            "Start-up", [own("one-block", "bench-startup")], allocators, runs=300
        ),
        "latency": WorkloadSet(
            "Latency",
            each_of("bench-latency"),
            allocators,
            FigureTable(
                "The unit that ends each name",
                "For realloc: the first / the median of later ones."
                " For free: the longest call / the 99.99th percentile.",
            ),
            runs=3,
        ),
        "misuse": WorkloadSet(
            "Misuse", each_of("bench-misuse"), allocators, OutcomeTable(), runs=3
        ),
        "memory": WorkloadSet(
            "Memory given back", each_of("bench-memory"), allocators, FigureTable(HELD), runs=1
        ),
        "eviction": WorkloadSet(
            "Cache eviction",
            [own("evict-90-percent", "bench-heap", "eviction", 10)],
            allocators,
            FigureTable(f"{HELD} ten seconds later"),
            runs=1,
        ),
        "compaction": WorkloadSet(
            "Compaction",
            [
                own("cache", "bench-heap", "fragmentation", 10),
                *(own(f"cache-{size}GB", "bench-heap", "gigabytes", size) for size in (1, 4)),
                redis(
                    "redis",
                    ["save", f"{built}/bench-heap", "10"],
                    "--enable-debug-command",
                    "local",
                ),
            ],
            [*allocators, "tenure-compact"],
            FigureTable(
                f"{HELD} ten seconds later, or 30 for 1 GB and 45 for 4 GB",
                "For redis: then / during BGSAVE, with the child / after it. Pauses are in ms, over"
                " all runs: the median / the 99th percentile / the longest. Fork is in ms, for"
                " tenure / tenure-compact.",
                compacting_column="tenure-compact",
            ),
            runs=1,
        ),
        "scaling": WorkloadSet(
            "Scaling",
            [own(f"heap-{size}MB", "bench-heap", "size", size) for size in (100, 1000, 10_000)]
            + [own(f"extents-{count}", "bench-heap", "extents", count) for count in (100, 100_000)],
            allocators,
            FigureTable("Nanoseconds per allocation and free"),
            runs=1,
        ),
        "sharing": WorkloadSet(
            "Sharing between threads",
            each_of("bench-sharing"),
            ["2", "8", "64"],
            SharingTable(),
            is_timed=False,
        ),
        "collector": WorkloadSet(
            "Collector",
            [
                collector_workload(built, f"{name}-{live}MB", name, live, garbage)
                for live, garbage in ((8, 500), (256, 2000))
                for name in ("trees", "lists", "strings", "hash-table", "two-threads")
            ],
            collectors,
            PauseTable(),
        ),
        "pauses": WorkloadSet(
            "Young pauses",
            [
                collector_workload(built, "live-256MB", "trees", 256, 2000),
                collector_workload(built, "connections-10000", "trees", 256, 2000, 10_000),
            ],
            collectors,
            PauseTable(),
            runs=1,
        ),
        "waits": WorkloadSet(
            "Longest waits", wait_workloads(built), collectors, WaitTable(), runs=1
        ),
        "redis-waits": WorkloadSet(
            "Longest waits in redis",
            [
                redis(
                    "redis-1GB",
                    ["operate", f"{built.parent}/tenure"],
                    metrics=("rate", "filling", "collecting", "inspecting"),
                )
            ],
            ["jemalloc", "tenure-collect"],
            ServerTable(),
            runs=1,
        ),
        "objects": WorkloadSet(
            "Objects, handles and finalizers",
            [
                own(f"{name}-{count}", "bench-objects", name, count)
                for name in listed("bench-objects")
                for count in (20_000, 1_000_000)
            ],
            ["tenure-collect"],
            FigureTable("The unit that ends each name"),
            runs=3,
        ),
        "programs-collect": WorkloadSet(
            "Real programs, collecting", real_programs(), ["jemalloc", "tenure-collect"]
        ),
        "audit": WorkloadSet(
            "Real programs, audited",
            [audited(workload, built.parent / "tenure") for workload in real_programs()],
            [t for t in TOOLS if t != "heaptrack" or shutil.which(t, path=SYSTEM_PATH)],
            Table(as_cost=True),
        ),
    }


def is_available(workload: Workload) -> bool:
    return shutil.which(workload.needs, path=SYSTEM_PATH) is not None
