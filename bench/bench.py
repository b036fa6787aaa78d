"""Runs sets of benchmarks, printing Markdown tables as it goes. `make bench` calls this."""

import argparse
import re
import sys
from dataclasses import replace
from pathlib import Path

import chart
from harness import PEERS, SMALL_PAGES, BenchError, Harness, installed_peers
from sets import TOOLS, WorkloadSet, all_sets, is_available
from tables import Row, geomeans, speeds

NAME_WIDTH, CELL_WIDTH = 28, 20


class Report:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.panels: dict[str, chart.Panel] = {}
        self.failed = False

    def add(self, line: str) -> None:
        self.lines.append(line)
        print(line, flush=True)

    def add_row(self, name: str, cells: list[str]) -> None:
        padded = [name.ljust(NAME_WIDTH), *(cell.rjust(CELL_WIDTH) for cell in cells)]
        self.add(f"| {' | '.join(padded)} |")


def run_set(harness: Harness, chosen: WorkloadSet, report: Report) -> None:
    table, columns = chosen.table, chosen.columns
    headings = table.headings(columns)
    runs = f" Timed runs: {chosen.runs}." if chosen.is_timed else ""
    runs += "".join(f" For {w.name}: {w.runs}." for w in chosen.workloads if w.runs)
    report.add(f"### {chosen.title}\n\n{table.legend(columns)}{runs}\n")
    report.add_row("workload", headings)
    report.add_row("-" * NAME_WIDTH, ["-" * (CELL_WIDTH - 1) + ":"] * len(headings))
    rows: dict[str, Row] = {}
    for workload in chosen.workloads:
        if not is_available(workload):
            report.add_row(workload.name, [f"skipped: no {Path(workload.needs).name}"])
            continue
        try:
            if chosen.is_timed:
                row = harness.compare(workload, columns, chosen.runs, table.logged_column)
            else:
                row = harness.count(workload, columns)
        except BenchError as error:
            report.add_row(workload.name, [f"FAILED: {error}"])
            report.failed = True
            continue
        rows[workload.name] = row
        for name, cells in table.lines(workload, row).items():
            report.add_row(name, [cells.get(heading, "failed") for heading in headings])
    if rows and table.compares_speed:
        panel = {name: speeds(row) for name, row in rows.items()}
        if len(rows) > 1:
            cells = table.summary(list(rows.values()))
            report.add_row(f"**geomean of {len(rows)}**", [cells.get(h, "") for h in headings])
            panel["geomean"] = geomeans(list(panel.values()))
        report.panels[chosen.title] = panel
    report.add("".join(f"\n- {note}\n" for note in harness.notes))
    harness.notes.clear()


def words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"bad regular expression: {error}") from error


def select(sets: dict[str, WorkloadSet], arguments: argparse.Namespace) -> list[WorkloadSet]:
    selection = []
    for name in sets if arguments.sets == ["all"] else arguments.sets:
        if name not in sets:
            sys.exit(f"bench: unknown set '{name}': expected all, or some of {', '.join(sets)}")
        chosen = sets[name]
        chosen.workloads = [w for w in chosen.workloads if arguments.filter.search(w.name)]
        if arguments.runs:
            chosen.runs = arguments.runs
            chosen.workloads = [replace(w, runs=0) for w in chosen.workloads]
        if chosen.workloads:
            selection.append(chosen)
    if not selection:
        sys.exit(f"bench: no workload in those sets matches '{arguments.filter.pattern}'")
    return selection


def choose_peers(wanted: list[str], installed: dict[str, str]) -> list[str]:
    available = ["glibc", *installed, SMALL_PAGES]
    if wanted == ["all"]:
        return available
    for name in wanted:
        if name not in available:
            reason = "is not installed" if name in PEERS else "is unknown"
            sys.exit(
                f"bench: peer '{name}' {reason}: expected all, or some of {', '.join(available)}"
            )
    return wanted


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("--sets", type=words, default="all", help="sets to run, or all")
    parser.add_argument("--filter", type=pattern, default="", help="run the workloads that match")
    parser.add_argument("--runs", type=int, default=0, help="timed runs; 0 leaves it to each set")
    parser.add_argument(
        "--peers", type=words, default="all", help="columns beside jemalloc and Tenure"
    )
    parser.add_argument("--mimalloc3", default="", help="the path of mimalloc 3's library")
    arguments = parser.parse_args()

    build = arguments.build.resolve()
    installed = installed_peers(arguments.mimalloc3)
    sets = all_sets(build / "bench", choose_peers(arguments.peers, installed))
    # The libgc build gets its blocks from GC_malloc, and each tool preloads a library of its own.
    on_glibc = dict.fromkeys(["libgc", *TOOLS], "libc.so.6")
    harness = Harness(build / "tenure", {**installed, **on_glibc})
    report = Report()
    for chosen in select(sets, arguments):
        run_set(harness, chosen, report)
    (build / "bench/results.md").write_text("\n".join(report.lines), encoding="utf-8")
    (build / "bench/results.svg").write_text(chart.draw(report.panels))
    print(f"Wrote results.md and results.svg in {build / 'bench'}")
    return 1 if report.failed else 0


if __name__ == "__main__":
    sys.exit(main())
