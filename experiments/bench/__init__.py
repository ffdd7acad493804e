"""Time our solvers beside LP solvers, Storm, QuantEcon and mdpsolver. See docs/benchmarks.md."""

from experiments.bench._instances import INSTANCES, Instance, select
from experiments.bench._jobs import JOBS
from experiments.bench._report import markdown, plot_times, summary, table, write_report
from experiments.bench._rows import Results, Row
from experiments.bench._run import run_bench, save_results

__all__ = [
    "INSTANCES",
    "JOBS",
    "Instance",
    "Results",
    "Row",
    "markdown",
    "plot_times",
    "run_bench",
    "save_results",
    "select",
    "summary",
    "table",
    "write_report",
]
