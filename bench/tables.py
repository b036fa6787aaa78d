"""Turns the results of a set of workloads into the cells of a Markdown table."""

from statistics import geometric_mean, median

from harness import PEERS, Record, Result, Workload

MIB = 1 << 20
LONG_PAUSE_MS = 5

Row = dict[str, Result]  # by column, the baseline first
Cells = dict[str, str]  # by heading


def speeds(row: Row) -> dict[str, float]:
    baseline = next(iter(row.values()))
    return {column: baseline.seconds / result.seconds for column, result in row.items()}


def peaks(row: Row) -> dict[str, float]:
    baseline = next(iter(row.values()))
    return {column: result.peak_bytes / baseline.peak_bytes for column, result in row.items()}


def geomeans(ratios: list[dict[str, float]]) -> dict[str, float]:
    columns = dict.fromkeys(column for row in ratios for column in row)
    return {c: geometric_mean(row[c] for row in ratios if c in row) for c in columns}


class Table:
    """Shows the baseline's time and peak memory, and every other column as ratios to them."""

    logged_column = ""  # the one whose records get the lines of the library's log
    compares_speed = True  # so its rows have a geomean and a chart

    def __init__(self, as_cost: bool = False) -> None:
        self.as_cost = as_cost  # time as a multiple of the baseline's, rather than speed

    def legend(self, columns: list[str]) -> str:
        measure, better = ("time", "lower") if self.as_cost else ("speed", "higher")
        return (
            f"{measure.capitalize()} ({better} is better) / peak memory (lower is better),"
            f" relative to {columns[0]}. A ~ marks a {measure} within the noise."
        )

    def headings(self, columns: list[str]) -> list[str]:
        return columns

    def cell(self, speed: float, peak: float) -> str:
        return f"{1 / speed if self.as_cost else speed:.2f} / {peak:.2f}"

    def cells(self, row: Row) -> Cells:
        speed, peak = speeds(row), peaks(row)
        cells = {c: "~" * row[c].within_noise + self.cell(speed[c], peak[c]) for c in row}
        name, baseline = next(iter(row.items()))
        cells[name] = f"{baseline.seconds * 1e3:.1f} ms / {baseline.peak_bytes / MIB:.0f} MiB"
        return cells

    def lines(self, workload: Workload, row: Row) -> dict[str, Cells]:
        return {workload.name: self.cells(row)}

    def summary(self, rows: list[Row]) -> Cells:
        speed, peak = geomeans([speeds(r) for r in rows]), geomeans([peaks(r) for r in rows])
        return {column: self.cell(speed[column], peak[column]) for column in speed}


class RankingTable(Table):
    """Adds Tenure's speed as a share of the best peer's."""

    HEADING = "tenure / best peer"

    def legend(self, columns: list[str]) -> str:
        return (
            f"{super().legend(columns)} The last column is Tenure's speed as a share of the fastest"
            " peer's on that row. Its geomean is followed by that against the best single peer."
        )

    def headings(self, columns: list[str]) -> list[str]:
        return [*columns, self.HEADING]

    @staticmethod
    def shares(row: Row) -> dict[str, float]:
        peers = [column for column in row if column in ("jemalloc", "glibc", *PEERS)]
        return {peer: row[peer].seconds / row["tenure"].seconds for peer in peers}

    @staticmethod
    def against_best(shares: dict[str, float]) -> str:
        best = min(shares, key=shares.__getitem__)
        return f"{shares[best]:.2f} ({best})"

    def cells(self, row: Row) -> Cells:
        return super().cells(row) | {self.HEADING: self.against_best(self.shares(row))}

    def summary(self, rows: list[Row]) -> Cells:
        shares = [self.shares(row) for row in rows]
        by_row = geometric_mean(min(share.values()) for share in shares)
        cell = f"{by_row:.2f}; {self.against_best(geomeans(shares))}"
        return super().summary(rows) | {self.HEADING: cell}


class FigureTable(Table):
    """Shows the figures that each run recorded for itself, one for each of its phases, and the
    pauses of a column that compacts, and what that does to the time of fork."""

    compares_speed = False

    def __init__(self, unit: str, remark: str = "", compacting_column: str = "") -> None:
        super().__init__()
        self.unit, self.remark, self.logged_column = unit, remark, compacting_column

    def legend(self, columns: list[str]) -> str:
        ratio = f", with the ratio to {columns[0]}" if len(columns) > 1 else ""
        return f"{self.unit}{ratio}. Lower is better. {self.remark}".rstrip()

    def headings(self, columns: list[str]) -> list[str]:
        return [*columns, "pauses", "fork"] if self.logged_column else columns

    @staticmethod
    def phases(result: Result) -> list[float]:
        figures: dict[str, list[float]] = {}
        for record in result.records:
            if "figure" in record:
                figures.setdefault(record.get("phase", ""), []).append(float(record["figure"]))
        return [median(runs[1:]) for runs in figures.values()]

    @staticmethod
    def pauses(result: Result) -> str:
        pauses = sorted(int(r["pause_us"]) / 1e3 for r in result.records if "compaction" in r)
        shown = [pauses[(len(pauses) - 1) * rank // 100] for rank in (50, 99, 100) if pauses]
        return " / ".join(f"{pause:.1f}" for pause in shown) or "none"

    @staticmethod
    def forks(results: list[Result]) -> str:
        times = [[float(r["fork_ms"]) for r in each.records if "fork_ms" in r] for each in results]
        return " / ".join(f"{median(runs[1:]):.1f}" for runs in times if runs)

    def cells(self, row: Row) -> Cells:
        baseline = self.phases(next(iter(row.values())))
        cells = {}
        for column, result in row.items():
            bound = "≥" * any("lower_bound" in record for record in result.records)
            cells[column] = " / ".join(
                f"{bound}{figure:.1f}"
                + (f" ({figure / base:.2f})" if base and len(row) > 1 else "")
                for figure, base in zip(self.phases(result), baseline)
            )
        if self.logged_column:
            cells["pauses"] = self.pauses(row[self.logged_column])
            cells["fork"] = self.forks([row["tenure"], row[self.logged_column]])
        return cells


class ServerTable(Table):
    """Gives each figure of a server a line of its own."""

    compares_speed = False
    FIGURES = (
        ("rate", "requests/s", 1, ".0f"),
        ("p99", "p99, ms", 1, ".2f"),
        ("filling", "longest wait while it fills, ms", 1, ".1f"),
        ("collecting", "longest wait in `control collect`, ms", 1, ".1f"),
        ("inspecting", "longest wait in `inspect`, ms", 1, ".1f"),
        ("peak_bytes", "peak, MiB", MIB, ".1f"),
        ("settled_bytes", "settled, MiB", MIB, ".1f"),
    )

    def legend(self, columns: list[str]) -> str:
        tuned = "; jemalloc-bg has its background thread on" * ("jemalloc-bg" in columns)
        return (
            f"With the ratio to {columns[0]}{tuned}. Higher is"
            " better for requests, and lower for the rest. A ~ marks a figure within the noise."
        )

    def lines(self, workload: Workload, row: Row) -> dict[str, Cells]:
        lines = {}
        settles = workload.service and workload.service.settle_seconds
        for key, label, unit, style in self.FIGURES:
            figures = [result.figures.get(key, {}) for result in row.values()]
            if not figures[0] or (key == "settled_bytes" and not settles):
                continue
            lines[f"{workload.name}: {label}"] = {
                column: "~" * (f is not figures[0] and len(f["samples"]) > 1 and f["within_noise"])
                + f"{f['median'] / unit:{style}} ({f['ratio']:.2f})"
                for column, f in zip(row, figures)
            }
        return lines


class OutcomeTable(Table):
    """Shows every outcome that the runs of a column recorded."""

    compares_speed = False

    def legend(self, columns: list[str]) -> str:
        return (
            "What happens: the process is stopped at the faulty call, it is stopped later, it"
            " crashes or hangs, or it is not stopped."
        )

    def cells(self, row: Row) -> Cells:
        outcomes = {column: {r["outcome"] for r in row[column].records} for column in row}
        return {c: " or ".join(sorted(seen)).replace("-", " ") for c, seen in outcomes.items()}


class SharingTable(Table):
    """Shows what was counted with each number of threads."""

    compares_speed = False

    def legend(self, columns: list[str]) -> str:
        return (
            "Per thousand calls: acquisitions of a lock that another thread took last / writes to a"
            " cache line of the allocator's that another thread holds. Lower is better."
        )

    def headings(self, columns: list[str]) -> list[str]:
        return [f"{column} threads" for column in columns]

    def cells(self, row: Row) -> Cells:
        counts = ["{locks} / {writes}".format_map(result.records[0]) for result in row.values()]
        return dict(zip(self.headings(list(row)), counts))


class Pauses:
    """The pauses of one column's timed runs, in milliseconds."""

    def __init__(self, records: list[Record]) -> None:
        self.runs: list[list[float]] = []
        self.steady: dict[str, list[float]] = {}  # by generation, once the live data is built
        phase = ""
        for record in records:
            phase = record.get("phase", phase)
            if record.get("phase") == "build":
                self.runs.append([])
            if "pause_us" in record and len(self.runs) > 1:
                pause = int(record["pause_us"]) / 1e3
                self.runs[-1].append(pause)
                if phase == "churn":
                    self.steady.setdefault(record["generation"], []).append(pause)
        del self.runs[:1]

    def typical(self) -> str:
        return f"{median(self.steady[min(self.steady)]):.2f}" if self.steady else "none"

    def longest(self) -> float:
        return median(max(run, default=0) for run in self.runs)

    def total_of_long(self) -> float:
        return median(sum(pause for pause in run if pause > LONG_PAUSE_MS) for run in self.runs)

    def cell(self) -> str:
        return f"{self.typical()} / {self.longest():.1f} / {self.total_of_long():.0f}"


class PauseTable(Table):
    """Adds the pauses of each collector."""

    logged_column = "tenure-collect"

    def legend(self, columns: list[str]) -> str:
        return (
            f"{super().legend(columns)} Pauses are in ms: the median for the youngest generation"
            " collected once the live data is built / the longest in a run / a run's total in"
            f" pauses over {LONG_PAUSE_MS} ms."
        )

    def headings(self, columns: list[str]) -> list[str]:
        return columns + [f"{column} pauses" for column in columns]

    def cells(self, row: Row) -> Cells:
        return super().cells(row) | {f"{c} pauses": Pauses(row[c].records).cell() for c in row}


class WaitTable(Table):
    """Shows the longest wait that each run recorded for itself, and what it used."""

    compares_speed = False

    def legend(self, columns: list[str]) -> str:
        return (
            "The longest wait for a request, in ms / seconds in all / seconds of processor time /"
            " peak MiB. The last two include any replica. Lower is better."
        )

    def cells(self, row: Row) -> Cells:
        return {column: self.figures(result) for column, result in row.items()}

    @staticmethod
    def figures(result: Result) -> str:
        waits = [int(r["longest_wait_us"]) / 1e3 for r in result.records if "longest_wait_us" in r]
        return (
            f"{median(waits[1:]):.1f} / {result.seconds:.1f}"
            f" / {result.figures['cpu_seconds']['median']:.1f} / {result.peak_bytes / MIB:.0f}"
        )
