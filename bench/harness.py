"""Runs commands through `tenure compare`, which does all the timing and checking."""

import ctypes.util
import json
import os
import shlex
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Columns beyond those that `tenure compare` knows, by the library's name for the linker.
PEERS = {"mimalloc": "mimalloc", "tcmalloc": "tcmalloc_minimal"}
PEERS |= {"mimalloc3": ""}  # found only by its path, since it has the same name as mimalloc 2

# The column of Tenure with this option, which is no peer.
SMALL_PAGES = "huge_pages=0"

# Columns that are another with a variable set: the name to give it, that other, and the setting.
TUNED = {
    SMALL_PAGES: ("small-pages", "tenure", f"TENURE_OPTIONS={SMALL_PAGES}"),
    "jemalloc-bg": ("jemalloc-bg", "jemalloc", "MALLOC_CONF=background_thread:true"),
}

# In a command, an empty directory that lasts for one row. Scripts find it as $BENCH_SCRATCH.
SCRATCH = "{scratch}"

Record = dict[str, str]


class BenchError(Exception):
    """A measurement could not be made, or cannot be trusted."""


@dataclass
class Service:
    """What makes a command a server. Its load prints `NAME=NUMBER` for each of the metrics."""

    ready: list[str]
    load: list[str]
    settle_seconds: int = 0
    metrics: tuple[str, ...] = ()
    prepare: list[str] = field(default_factory=list)

    def flags(self) -> list[str]:
        return [
            f"--ready={shlex.join(self.ready)}",
            f"--load={shlex.join(self.load)}",
            f"--settle={self.settle_seconds}",
            *(f"--metric={name}={name}=([0-9.]+)" for name in self.metrics),
        ]


@dataclass
class Workload:
    name: str
    command: list[str]
    needs: str  # the program without which it is skipped
    environment: dict[str, str] = field(default_factory=dict)
    service: Service | None = None
    runs: int = 0  # if not those of its set


@dataclass
class Result:
    """The medians of one column, and the lines that its runs recorded, the warm-up's first."""

    seconds: float
    peak_bytes: float
    within_noise: bool
    records: list[Record]
    figures: dict[str, Any] = field(default_factory=dict)  # as in the JSON, with its metrics


def installed_peers(mimalloc3: str) -> dict[str, str]:
    found = {name: linked and ctypes.util.find_library(linked) for name, linked in PEERS.items()}
    found["mimalloc3"] = mimalloc3
    return {name: library for name, library in sorted(found.items()) if library}


def read_records(path: Path) -> list[Record]:
    lines = path.read_text().splitlines() if path.exists() else []
    return [dict(pair.partition("=")[::2] for pair in line.split()) for line in lines]


@dataclass
class Harness:
    tenure: Path
    libraries: dict[str, str]
    notes: list[str] = field(default_factory=list)

    @staticmethod
    def count(workload: Workload, columns: list[str]) -> dict[str, Result]:
        """Runs a program that has its allocator built in, with each column as its last argument."""
        row = {}
        with tempfile.TemporaryDirectory() as records:
            for column in columns:
                where = {"BENCH_RECORDS": records, "TENURE_COLUMN": column}
                environment = {**os.environ, **workload.environment, **where}
                status = subprocess.call([*workload.command, column], env=environment)
                if status:
                    raise BenchError(f"{column}: exited with status {status}")
                row[column] = Result(0, 0, False, read_records(Path(records, column)))
        return row

    def column_flags(self, columns: list[str]) -> list[str]:
        names = [TUNED[c][0] if c in TUNED else c for c in columns]
        flags = [f"--columns={','.join(names)}"]
        flags += [f"--with={c}={self.libraries[c]}" for c in columns if c in self.libraries]
        for name, model, setting in (TUNED[c] for c in columns if c in TUNED):
            flags += [f"--with={name}={model}", f"--env={name}:{setting}"]
        return flags

    def measure(self, workload: Workload, flags: list[str], records: str) -> Any:
        with tempfile.TemporaryDirectory() as scratch:
            where = {"BENCH_RECORDS": records, "BENCH_SCRATCH": scratch}
            environment = {**os.environ, **workload.environment, **where}
            service = workload.service
            if service and service.prepare and subprocess.call(service.prepare, env=environment):
                raise BenchError(f"{shlex.join(service.prepare)} failed")
            flags = [*flags, *(service.flags() if service else []), "--json=-"]
            command = [word.replace(SCRATCH, scratch) for word in workload.command]
            process = subprocess.run(
                [str(self.tenure), "compare", *flags, "--", *command],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                check=False,
            )
        if not process.stdout:
            raise BenchError(f"tenure compare exited with status {process.returncode}")
        return json.loads(process.stdout)["columns"]

    def compare(
        self, workload: Workload, columns: list[str], runs: int, logged_column: str = ""
    ) -> dict[str, Result]:
        """A peer that fails is only noted and left out: its bugs should not cost the whole row."""
        with tempfile.TemporaryDirectory() as records:
            flags = [f"--runs={workload.runs or runs}", *self.column_flags(columns)]
            if logged_column:
                flags.append(f"--log={records}/{logged_column}")
            measured = dict(zip(columns, self.measure(workload, flags, records)))
            for name, column in measured.items():
                problems = "; ".join(column["problems"])
                if problems and name not in PEERS:
                    raise BenchError(f"{name}: {problems}")
                if problems:
                    self.notes.append(f"{workload.name} is not in {name}'s geomean: {problems}")
                elif column["other_errors"]:
                    self.notes.append(f"{workload.name}: {name} said: {column['other_errors']}")
            return {
                name: Result(
                    column["wall_seconds"]["median"],
                    column["peak_bytes"]["median"],
                    column["wall_seconds"]["within_noise"],
                    read_records(Path(records, column["name"])),
                    column | column["metrics"],
                )
                for name, column in measured.items()
                if not column["problems"]
            }
