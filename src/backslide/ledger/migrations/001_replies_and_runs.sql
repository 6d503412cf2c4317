-- A reply with a run is valid only for resuming that run; one without is valid for any.
CREATE TABLE replies (
    key TEXT PRIMARY KEY,
    run TEXT,
    created REAL NOT NULL,
    reply TEXT NOT NULL
);
CREATE INDEX replies_of_run ON replies (run) WHERE run IS NOT NULL;

-- The plan is a hash of everything that the run asks. Models and result are JSON.
CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    command TEXT NOT NULL,
    plan TEXT NOT NULL,
    models TEXT NOT NULL,
    started TEXT NOT NULL,
    finished INTEGER NOT NULL DEFAULT 0,
    verdict TEXT,
    result TEXT
);

-- Each part is zlib-compressed JSON: an object from a row's field to that field's values.
CREATE TABLE run_rows (
    run TEXT NOT NULL REFERENCES runs (id),
    part INTEGER NOT NULL,
    rows BLOB NOT NULL,
    PRIMARY KEY (run, part)
);
