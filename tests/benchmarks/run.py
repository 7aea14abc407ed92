"""Times ogive beside the installed peers, and prints the tables of docs/performance.md.

python run.py [TABLE | ROW | TABLE:ROW ...]
"""

import sys

import calls
import families
import methods
import modes

TABLES = {
    "mode": modes.MODE,
    "limits": modes.GROWTH,
    "mcmc": modes.MCMC,
    "methods": methods.TABLE,
    "terms": modes.BY_TERM,
    "families": families.TABLE,
    "calls": calls.TABLE,
}


def show(table, names):
    print("\n| " + " | ".join(table.header) + " |\n" + "|---" * len(table.header) + "|")
    for row in (row for name in names for row in table.rows(name)):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


if __name__ == "__main__":
    # A bare name means the first table that has it.
    rows = [(title, name) for title, table in TABLES.items() for name in table.names]
    spelt = {name: [(title, name)] for title, name in reversed(rows)}
    spelt |= {f"{title}:{name}": [(title, name)] for title, name in rows}
    spelt |= {title: [row for row in rows if row[0] == title] for title in TABLES}
    if unknown := set(sys.argv[1:]) - set(spelt):
        choices = {title: table.names for title, table in TABLES.items()}
        sys.exit(f"Unknown rows {sorted(unknown)}. Choose from {choices}.")
    chosen = {row for word in sys.argv[1:] or TABLES for row in spelt[word]}
    for title, table in TABLES.items():
        if names := [name for name in table.names if (title, name) in chosen]:
            show(table, names)
