"""Prints Markdown tables, a row at a time."""


def print_header(*titles: str) -> None:
    print_row(*titles)
    print("|---|" + "---:|" * (len(titles) - 1))


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
