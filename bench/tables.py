"""Turns the results of a set of workloads into the cells of a Markdown table."""

from statistics import geometric_mean, median

from harness import Record, Result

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

    def legend(self, columns: list[str]) -> str:
        return (
            f"Speed (higher is better) / peak memory (lower is better), relative to {columns[0]}."
            " A ~ marks a speed within the noise."
        )

    def headings(self, columns: list[str]) -> list[str]:
        return columns

    def ratio(self, speed: float) -> float:
        return speed

    def cell(self, speed: float, peak: float) -> str:
        return f"{self.ratio(speed):.2f} / {peak:.2f}"

    def cells(self, row: Row) -> Cells:
        speed, peak = speeds(row), peaks(row)
        cells = {c: "~" * row[c].within_noise + self.cell(speed[c], peak[c]) for c in row}
        name, baseline = next(iter(row.items()))
        cells[name] = f"{baseline.seconds * 1e3:.1f} ms / {baseline.peak_bytes / MIB:.0f} MiB"
        return cells

    def summary(self, rows: list[Row]) -> Cells:
        speed, peak = geomeans([speeds(r) for r in rows]), geomeans([peaks(r) for r in rows])
        return {column: self.cell(speed[column], peak[column]) for column in speed}


class CostTable(Table):
    """Shows what each tool costs: time as a multiple of the baseline's, rather than speed."""

    def legend(self, columns: list[str]) -> str:
        return (
            f"Time / peak memory, as multiples of the {columns[0]} run's. Lower is better."
            " A ~ marks a time within the noise."
        )

    def ratio(self, speed: float) -> float:
        return 1 / speed


class FigureTable(Table):
    """Shows the one figure that each run recorded for itself."""

    def __init__(self, unit: str) -> None:
        self.unit = unit

    def legend(self, columns: list[str]) -> str:
        ratio = f", with the ratio to {columns[0]}" if len(columns) > 1 else ""
        return f"{self.unit}{ratio}. Lower is better."

    def cells(self, row: Row) -> Cells:
        figures = {c: median(float(r["figure"]) for r in row[c].records[1:]) for c in row}
        if len(figures) == 1:
            return {c: f"{figure:.1f}" for c, figure in figures.items()}
        baseline = next(iter(figures.values()))
        return {c: f"{figure:.1f} ({figure / baseline:.2f})" for c, figure in figures.items()}


class CompactionTable(FigureTable):
    """Shows the figure of each phase of a run, and the pauses that compaction made."""

    logged_column = "tenure-compact"

    def legend(self, columns: list[str]) -> str:
        return (
            f"{super().legend(columns)} For redis: then / during BGSAVE, with the child / after it."
            " Pauses are in ms, over all runs: the median / the 99th percentile / the longest."
        )

    def headings(self, columns: list[str]) -> list[str]:
        return [*columns, "pauses"]

    @staticmethod
    def phases(result: Result) -> list[float]:
        figures: dict[str, list[float]] = {}
        for record in result.records:
            if "figure" in record:
                figures.setdefault(record["phase"], []).append(float(record["figure"]))
        return [median(runs[1:]) for runs in figures.values()]

    def cells(self, row: Row) -> Cells:
        figures = {column: self.phases(result) for column, result in row.items()}
        baseline = next(iter(figures.values()))
        cells = {
            column: " / ".join(f"{f:.1f} ({f / base:.2f})" for f, base in zip(phases, baseline))
            for column, phases in figures.items()
        }
        records = row[self.logged_column].records
        pauses = sorted(int(r["pause_us"]) / 1e3 for r in records if "compaction" in r)
        shown = [pauses[(len(pauses) - 1) * rank // 100] for rank in (50, 99, 100) if pauses]
        return cells | {"pauses": " / ".join(f"{pause:.1f}" for pause in shown) or "none"}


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
