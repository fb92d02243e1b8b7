"""The tables that every attack has. docs/formats.md describes them."""

SCHEMA = """
CREATE TABLE job (
    id INTEGER NOT NULL,
    name TEXT NOT NULL,
    setup TEXT NOT NULL,
    state TEXT NOT NULL,
    seconds REAL NOT NULL DEFAULT 0,
    coordinator INTEGER
);
CREATE TABLE workers (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    invitation TEXT NOT NULL DEFAULT '',
    is_own INTEGER NOT NULL DEFAULT 0,
    sequence INTEGER NOT NULL DEFAULT 0,
    present INTEGER NOT NULL DEFAULT 0,
    seniority INTEGER NOT NULL DEFAULT 0,
    passed INTEGER NOT NULL DEFAULT 0,
    missed INTEGER NOT NULL DEFAULT 0,
    finds INTEGER NOT NULL DEFAULT 0,
    quarantine TEXT
);
CREATE INDEX present_workers ON workers (id) WHERE present;
CREATE INDEX quarantined_workers ON workers (name) WHERE quarantine NOT NULL;
CREATE TABLE audits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    worker INTEGER NOT NULL REFERENCES workers,
    opened REAL NOT NULL,
    alone INTEGER NOT NULL,
    auditor INTEGER REFERENCES workers,
    dissent BLOB,
    claim BLOB NOT NULL,
    question BLOB NOT NULL
);
CREATE INDEX audits_by_worker ON audits (worker);
CREATE INDEX audits_by_auditor ON audits (auditor);
CREATE TABLE history (time REAL PRIMARY KEY, rate REAL NOT NULL, counts TEXT NOT NULL)
"""
