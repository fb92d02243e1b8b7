"""Copies a database that is being written.

SQLite's own backup starts over at each commit, or else locks the writer out to the end. So the
large tables, whose rows never change, are copied in slices; and then the rest in one transaction.
"""

from rhomill.coordinator.database import Database

# Rows in a slice, for tables that only grow at their ends. The last also loses rows.
_LARGE = {"rho_points": 16384, "rho_index": 512, "ecm_inputs": 64, "rho_walkers": 64}
_ROUNDS = 6  # each copies what came during the one before


def back_up(source: Database, copy: Database) -> None:
    query = (
        "SELECT type, name, sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite_%' ORDER BY rowid"
    )
    schema = source.rows(query)
    for pragma in ("application_id", "user_version"):
        copy.execute(f"PRAGMA {pragma} = {int(source.value(f'PRAGMA {pragma}'))}")
    for _, _, statement in schema:
        copy.execute(statement)
    tables = [name for kind, name, _ in schema if kind == "table"]
    large = [table for table in _LARGE if table in tables]
    copy.execute("ATTACH ? AS live", (f"{source.path.absolute().as_uri()}?mode=ro",))

    for table in large * _ROUNDS:
        end = _last_row(copy, f"live.{table}")
        while _last_row(copy, f"main.{table}") < end and _copy_new_rows(copy, table, _LARGE[table]):
            pass
    with copy.transaction():
        for table in [*tables, "sqlite_sequence"]:
            if table in large:
                _copy_new_rows(copy, table, -1)
            else:
                name = '"{}"'.format(table.replace('"', '""'))
                copy.execute(f"DELETE FROM main.{name}")
                copy.execute(f"INSERT INTO main.{name} SELECT * FROM live.{name}")
    copy.execute("DETACH live")
    if "rho_walkers" in large:
        copy.execute("DELETE FROM rho_walkers WHERE part NOT IN (SELECT id FROM rho_parts)")


def _last_row(copy: Database, table: str) -> int:
    return int(copy.value(f"SELECT coalesce(max(rowid), -1) FROM {table}"))


def _copy_new_rows(copy: Database, table: str, most: int) -> int:
    last = _last_row(copy, f"main.{table}")
    query = f"INSERT INTO main.{table} SELECT * FROM live.{table} WHERE rowid > ? LIMIT ?"
    return copy.execute(query, (last, most)).rowcount
