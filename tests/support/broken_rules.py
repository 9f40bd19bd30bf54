"""Break each rule of the tape in a copy of the tree, and see that a random program notices."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROGRAMS = 1000

# The rule, then the file of src/engine/tape/ that keeps it, the text there, and what breaks it.
RULES = [
    ("a read waits for an overlapping write", "record.c",
     "if (pg_views_may_overlap(view, &write->view))", "if (false)"),
    ("only the identical view reuses a value", "record.c",
     "pg_same_extents(part->strides, whole->strides, whole->rank)", "true"),
    ("a scattered value is not reused", "record.c",
     "written->storage && write->role != PG_ROLE_SCATTER", "written->storage"),
    ("a write waits for an overlapping read", "record.c",
     "if (read->view.storage == storage &&", "if (false &&"),
    ("a write waits for another tape's read", "record.c",
     "own && read->role == PG_ROLE_LOAD", "read->role == PG_ROLE_LOAD"),
    ("a write waits for a roll of its memory", "record.c",
     "own && read->role == PG_ROLE_LOAD", "own"),
    ("a write waits for an overlapping write", "record.c", "if (!replaced &&", "if (false &&"),
    ("an operation may overlap itself", "record.c",
     "overlaps_itself = overwrites_own_input(r, p)", "overlaps_itself = false"),
    ("escaped memory is not deferred", "record.c",
     "escaped |= storage->escaped != 0", "escaped = 0"),
    ("the gate runs pending writes", "tape.c", "storage->writers | (intent", "0 | (intent"),
    ("the gate runs pending reads", "tape.c", "? 0 : storage->readers", "? 0 : 0"),
    ("borrowing reads no changing memory", "borrow.c", "|| storage->writers ||", "||"),
    ("borrowing does not read its own output", "borrow.c", "storage == s->being_written ||", ""),
    ("borrowing stays within the value", "borrow.c", "low < 0 || high >= extent", "false"),
    ("reads follow a renamed block", "rename.c", "storage = prepared;", "storage = storage;"),
    ("a kernel waits for work on known memory", "tape.c",
     "flush_tapes(context, engine->tapes_on_known_memory,", "flush_tapes(context, 0,"),
    ("known memory keeps its block", "rename.c", "!storage->known_to_kernels &&", ""),
    ("a write ends a version", "tape.c", "storage->version = 0;", ""),
]  # fmt: skip


def verdict(tree):
    """How the random programs fail in this tree, or None."""
    subprocess.run([sys.executable, "setup.py", "-q", "build_ext", "-i"], cwd=tree, check=True)
    command = [sys.executable, "tests/support/random_programs.py", "0", str(PROGRAMS)]
    environment = os.environ | {
        "PYTHONPATH": str(tree),
        "PYGPU_DEVICE": "cpu",
        "PYGPU_CPU_SHUFFLE": "1",
    }
    run = subprocess.run(command, cwd=tree, env=environment, capture_output=True)
    found = re.search(rb"program \d+", run.stderr)
    return (
        found[0].decode() if found else f"exit status {run.returncode}" if run.returncode else None
    )


def main():
    unnoticed = 0
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(shutil.copytree(ROOT, f"{folder}/tree", ignore=shutil.ignore_patterns(".*")))
        for rule, name, sound, broken in RULES:
            path = tree / "src" / "engine" / "tape" / name
            text = path.read_text()
            assert text.count(sound) == 1, f"{name} has changed; update the rule: {rule}"
            path.write_text(text.replace(sound, broken))
            failure = verdict(tree)
            path.write_text(text)
            unnoticed += not failure
            print(f"{rule:45}{failure or 'UNNOTICED'}", flush=True)
    return unnoticed


if __name__ == "__main__":
    sys.exit(main())
