-- What was found out about a hosted model, as JSON.
CREATE TABLE habits (
    model TEXT PRIMARY KEY,
    learnt REAL NOT NULL,
    habits TEXT NOT NULL
);

-- A row is written before its batch is submitted, and gets the vendor's id afterwards. Waiting is JSON: the output cap
-- of each request that is still to be collected, by its key.
CREATE TABLE batches (
    tag TEXT PRIMARY KEY,
    model TEXT NOT NULL,
    created REAL NOT NULL,
    id TEXT,
    waiting TEXT NOT NULL
);

-- A run of watch. The panel is a hash of the model's settings and of all that it is asked. The observation is
-- zlib-compressed JSON: for each suite, the date, the versions served, and each query's score and answer.
CREATE TABLE observations (
    panel TEXT NOT NULL,
    model TEXT NOT NULL,
    starts_baseline INTEGER NOT NULL,
    observation BLOB NOT NULL
);
CREATE INDEX observations_of_panel ON observations (panel);
