"""What audits have shown of a campaign's workers."""

from msgspec import Struct

from rhomill.coordinator.database import Database

_MOST_LISTED = 100


class Quarantined(Struct, frozen=True):
    name: str
    invitation: str
    reason: str


class Conduct(Struct, frozen=True):
    audits_passed: int
    audits_open: int
    quarantined_workers: int
    quarantined: list[Quarantined]  # the first hundred

    @property
    def audits(self) -> str:
        return f"{self.audits_passed:,} passed, {self.audits_open:,} open"


def conduct_in(database: Database) -> Conduct:
    quarantined = "FROM workers WHERE quarantine NOT NULL"
    listed = database.rows(
        f"SELECT name, invitation, quarantine {quarantined} LIMIT {_MOST_LISTED}"
    )
    return Conduct(
        int(database.value("SELECT total(passed) FROM workers")),
        database.value("SELECT count(*) FROM audits"),
        database.value(f"SELECT count(*) {quarantined}"),
        [Quarantined(*row) for row in listed],
    )
