"""The layout of `project.db`."""

FORMAT_VERSION = 3
APPLICATION_ID = int.from_bytes(b"Tutl")

_TABLES = """
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    columns TEXT NOT NULL,      -- JSON list, in the file's order
    text_column TEXT NOT NULL,  -- or several, joined by +
    digest TEXT NOT NULL        -- of the file's bytes
);

CREATE TABLE texts (
    id INTEGER PRIMARY KEY,
    key BLOB NOT NULL UNIQUE,   -- equal for duplicates
    text TEXT NOT NULL
);

CREATE TABLE rows (
    id INTEGER PRIMARY KEY,
    source_id INTEGER NOT NULL REFERENCES sources,
    text_id INTEGER REFERENCES texts,   -- null for an empty text
    cells TEXT NOT NULL         -- JSON object; without the text column where it equals texts.text
);
CREATE INDEX rows_by_text ON rows (text_id);

CREATE TABLE questions (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    definition TEXT NOT NULL    -- JSON object: the kind and its settings, apart from labels
);

CREATE TABLE labels (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    question_id INTEGER NOT NULL REFERENCES questions,
    name TEXT NOT NULL,
    position INTEGER NOT NULL,
    UNIQUE (question_id, name)
);

-- One thing that someone did. Undo takes back a whole action.
CREATE TABLE actions (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,         -- answer, skip, undo, import, or rule: what follows from other answers
    annotator TEXT NOT NULL,
    time TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    request_id TEXT UNIQUE,
    undoes INTEGER UNIQUE REFERENCES actions
);

-- The newest entry for a text and question is what stands.
CREATE TABLE answers (
    id INTEGER PRIMARY KEY,
    action_id INTEGER NOT NULL REFERENCES actions,
    text_id INTEGER NOT NULL REFERENCES texts,
    question_id INTEGER NOT NULL REFERENCES questions,
    state TEXT NOT NULL,        -- answered, skipped, not_applicable or unanswered
    value TEXT,                 -- JSON: a label id, a list of label ids, or a number
    reason TEXT NOT NULL,       -- why the text was asked
    replaces INTEGER REFERENCES answers
);
CREATE INDEX answers_by_text ON answers (text_id, question_id, id);
CREATE INDEX answers_by_action ON answers (action_id);

CREATE VIEW standing AS
SELECT * FROM answers AS entry
WHERE id = (SELECT max(id) FROM answers WHERE text_id = entry.text_id AND question_id = entry.question_id);
"""


def append_only(table: str, verb: str) -> str:
    return (
        f"CREATE TRIGGER {table}_no_{verb} BEFORE {verb} ON {table} "
        "BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;"
    )


_APPEND_ONLY = "".join(append_only(table, verb) for table in ("actions", "answers") for verb in ("update", "delete"))

CREATE = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;
{_TABLES}
{_APPEND_ONLY}
COMMIT;
"""

# While a long import runs, the setting `staged` has the last id that counts in each of these. None refers to an
# earlier one. Temporary views of the same names then hide the rest, so that no query needs to know.
STAGED_TABLES = ("answers", "rows", "texts", "sources", "labels", "questions")
HIDING_VIEWS = {
    name: f"CREATE TEMP VIEW {name} AS SELECT * FROM main.{name} "
    f"WHERE id <= (SELECT json_extract(value, '$.{table}') FROM main.settings WHERE key = 'staged')"
    for name, table in [*((table, table) for table in STAGED_TABLES), ("standing", "answers")]
}

# From each format to the next. A new project takes the same steps as an old one.
MIGRATIONS = {
    1: (
        "ALTER TABLE questions ADD COLUMN guidelines TEXT NOT NULL DEFAULT ''",
        # JSON: another question's id, and the ids of the labels that make this one apply.
        "ALTER TABLE questions ADD COLUMN only_if TEXT",
        "ALTER TABLE questions ADD COLUMN edited INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE labels ADD COLUMN description TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE labels ADD COLUMN retired INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE labels ADD COLUMN merged_into INTEGER REFERENCES labels",
        "ALTER TABLE labels ADD COLUMN former_names TEXT NOT NULL DEFAULT '[]'",
        "CREATE TABLE notes (text_id INTEGER NOT NULL REFERENCES texts, annotator TEXT NOT NULL, "
        "flagged INTEGER NOT NULL, note TEXT NOT NULL, PRIMARY KEY (text_id, annotator))",
        # A revoked person has no digest. A token itself is never stored.
        "CREATE TABLE people (name TEXT PRIMARY KEY, role TEXT NOT NULL, token_digest TEXT UNIQUE)",
    ),
    2: (
        # JSON: the ids of some texts of the group that the label was made from.
        "ALTER TABLE labels ADD COLUMN examples TEXT NOT NULL DEFAULT '[]'",
        # The log's last entry when the label was added, or described anew.
        "ALTER TABLE labels ADD COLUMN revised_after INTEGER NOT NULL DEFAULT 0",
        # `files_read` is JSON: for a column a list that stands for some sources, and for a model null.
        "CREATE TABLE guessers (id INTEGER PRIMARY KEY, question_id INTEGER NOT NULL REFERENCES questions, "
        "name TEXT NOT NULL, files_read TEXT NOT NULL, UNIQUE (question_id, name))",
        # `value` is as in `answers`. A guess that replaces another gets a new id, so the last id shows any change.
        "CREATE TABLE guesses (id INTEGER PRIMARY KEY AUTOINCREMENT, guesser_id INTEGER NOT NULL REFERENCES guessers, "
        "text_id INTEGER NOT NULL REFERENCES texts, value TEXT, confidence REAL, prompt TEXT, "
        "UNIQUE (guesser_id, text_id))",
    ),
}
