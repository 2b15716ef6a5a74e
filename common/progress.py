"""What commands show while they work. All of it goes to standard error but result tables."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence


def say(message: str) -> None:
    """Tells the user what was inferred, skipped or written."""
    print(message, file=sys.stderr, flush=True)


@contextlib.contextmanager
def progress_bar(title: str, total: int, done: int = 0) -> Iterator[Callable[..., None]]:
    """Yields `advance(steps=1, status="")`. The bar shows on a terminal only."""
    from rich import console, progress

    columns = (*progress.Progress.get_default_columns(), progress.TextColumn("{task.fields[status]}"))
    screen = console.Console(stderr=True)
    with progress.Progress(*columns, console=screen, disable=not screen.is_terminal) as bar:
        task = bar.add_task(title, total=total, completed=done, status="")
        yield lambda steps=1, status="": bar.update(task, advance=steps, status=status)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]], digits: int = 2) -> None:
    """Prints a result table to standard output: the first column to the left, the others to the right."""
    lines = [list(header)]
    lines += [
        [f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for first, *rest in lines:
        cells = [cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True)]
        print("  ".join([first.ljust(widths[0]), *cells]))
