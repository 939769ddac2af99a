"""Prints the results of the race as Markdown tables."""
import math

from race.results import Result
from race.rows import Figure, Row, Table


def two_digits(value: float) -> str:
    """Two significant digits, which is all that the noise of a machine allows, and no exponent."""
    rounded = float(f"{value:.1e}")
    decimals = max(0, 1 - math.floor(math.log10(abs(rounded)))) if rounded else 0
    return f"{rounded:,.{decimals}f}"


def print_line(title: str, groups: list[tuple[str, str, str, str]], target: str) -> None:
    figures = "".join(" {:>10} | {:16} | {:>10} | {:>8} |".format(*group) for group in groups)
    print(f"| {title:44} |{figures} {target:10} |", flush=True)


def print_headings(table: Table) -> None:
    figures = table.rows[0].figures
    print(f"{table.caption}\n")
    print_line("Workload", [
        (f"horolog {figure.label}".strip(), "Best peer", "Its figure", "Lead") for figure in figures
    ], "Target")
    print_line("---", [("---:", "---", "---:", "---:")] * len(figures), "---")


def cells_of(result: Result | None, figure: Figure) -> tuple[str, str, str, str]:
    if result is None:
        return "", "not installed", "", ""
    lead = f"{two_digits(result.lead)}×" if result.lead else "in noise"
    return f"{two_digits(result.ours)} {figure.unit}", result.peer, f"{two_digits(result.theirs)} {figure.unit}", lead


def print_row(row: Row, results: list[Result | None]) -> None:
    """There is a result for each of the row's figures."""
    target = f"{row.target:g}×" if row.target else ""
    if row.target and results[0] and results[0].lead and results[0].lead < row.target:
        target += " short"
    print_line(row.title, [cells_of(result, figure) for result, figure in zip(results, row.figures)], target)
