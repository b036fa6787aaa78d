"""Runs commands through `tenure compare`, which does all the timing and checking."""

import ctypes.util
import json
import os
import subprocess
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

# Columns beyond those that `tenure compare` knows, by the library's name for the linker.
PEERS = {"mimalloc": "mimalloc", "tcmalloc": "tcmalloc_minimal"}
PEERS |= {"mimalloc3": ""}  # found only by its path, since it has the same name as mimalloc 2

# The column of Tenure with this option, which is no peer.
SMALL_PAGES = "huge_pages=0"

Record = dict[str, str]


class BenchError(Exception):
    """A measurement could not be made, or cannot be trusted."""


@dataclass
class Workload:
    name: str
    command: list[str]
    needs: str  # the program without which it is skipped
    environment: dict[str, str] = field(default_factory=dict)


@dataclass
class Result:
    """The medians of one column, and the lines that its runs recorded, the warm-up's first."""

    seconds: float
    peak_bytes: float
    within_noise: bool
    records: list[Record]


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

    def compare(
        self, workload: Workload, columns: list[str], runs: int, logged_column: str = ""
    ) -> dict[str, Result]:
        together = [column for column in columns if column != SMALL_PAGES]
        row = self.interleave(workload, together, runs, logged_column)
        if SMALL_PAGES in columns:
            # The columns of one comparison share their options. So this one is interleaved with
            # the baseline again, and keeps the ratio of times that it had there.
            options = ":".join(filter(None, [os.environ.get("TENURE_OPTIONS"), SMALL_PAGES]))
            environment = {**workload.environment, "TENURE_OPTIONS": options}
            baseline, tenure = self.interleave(
                replace(workload, environment=environment), [columns[0], "tenure"], runs
            ).values()
            drift = row[columns[0]].seconds / baseline.seconds
            row[SMALL_PAGES] = replace(tenure, seconds=tenure.seconds * drift)
        return row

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

    def interleave(
        self, workload: Workload, columns: list[str], runs: int, logged_column: str = ""
    ) -> dict[str, Result]:
        """A peer that fails is only noted and left out: its bugs should not cost the whole row."""
        with tempfile.TemporaryDirectory() as records:
            flags = [f"--runs={runs}", f"--columns={','.join(columns)}", "--json=-"]
            flags += [f"--with={c}={self.libraries[c]}" for c in columns if c in self.libraries]
            if logged_column:
                flags.append(f"--log={records}/{logged_column}")
            process = subprocess.run(
                [str(self.tenure), "compare", *flags, "--", *workload.command],
                env={**os.environ, **workload.environment, "BENCH_RECORDS": records},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                check=False,
            )
            if not process.stdout:
                raise BenchError(f"tenure compare exited with status {process.returncode}")
            measured = json.loads(process.stdout)["columns"]
            for column in measured:
                name, problems = column["name"], "; ".join(column["problems"])
                if problems and name not in PEERS:
                    raise BenchError(f"{name}: {problems}")
                if problems:
                    self.notes.append(f"{workload.name} is not in {name}'s geomean: {problems}")
                elif column["other_errors"]:
                    self.notes.append(f"{workload.name}: {name} said: {column['other_errors']}")
            return {
                column["name"]: Result(
                    column["wall_seconds"]["median"],
                    column["peak_bytes"]["median"],
                    column["wall_seconds"]["within_noise"],
                    read_records(Path(records, column["name"])),
                )
                for column in measured
                if not column["problems"]
            }
