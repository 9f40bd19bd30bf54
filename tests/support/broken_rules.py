"""Break each rule of the tape in a copy of the tree, and see that a random program notices.

An argument picks the rules whose names contain it.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDER = Path("src/engine/tape")
PROGRAMS = 1000

# The rule, then the file of FOLDER that keeps it, the text there, and what breaks it.
RULES_OF_TAPES = [
    ("a read waits for an overlapping write", "tape.c",
     "pg_read_may_overlap(view, bounds, &write->view)", "false"),
    ("only the identical view reuses a value", "record.c",
     "pg_same_layout(whole, part)", "true"),
    ("a scattered value is not reused", "record.c",
     "written->storage && write->role != PG_ROLE_SCATTER", "written->storage"),
    ("a write waits for an overlapping read", "record.c",
     "if (pg_spans_meet(span, read->span) &&", "if (false &&"),
    ("a write waits for another tape's read", "record.c",
     "tape == writer && read->role == PG_ROLE_LOAD", "read->role == PG_ROLE_LOAD"),
    ("a write waits for a roll of its memory", "record.c",
     "in_step && !(bounds && bounds->count)", "in_step"),
    ("a write waits for an overlapping write", "record.c", "old && !replaced", "false"),
    ("an operation may overlap itself", "record.c",
     "overlaps_itself = overwrites_own_input(r, p)", "overlaps_itself = false"),
    ("escaped memory is not deferred", "record.c",
     "escaped |= storage->escaped != 0", "escaped = 0"),
    ("the gate runs pending writes", "flush.c", "storage->writers | (intent", "0 | (intent"),
    ("the gate runs pending reads", "flush.c", "? 0 : storage->readers", "? 0 : 0"),
    ("borrowing reads no changing memory", "borrow.c", "storage && storage->writers", "false"),
    ("borrowing does not read its own output", "borrow.c", "plan->reads_output = true", ""),
    ("borrowing stays within the value", "expression.c", "low < 0 || high >= extent", "false"),
    ("reads follow a renamed block", "rename.c",
     "redirect_reads(&engine->tapes[__builtin_ctz(bits)], storage, prepared)", ""),
    ("a kernel waits for work on known memory", "flush.c",
     "flush_tapes(context, engine->tapes_on_known_memory,", "flush_tapes(context, 0,"),
    ("known memory keeps its block", "rename.c", "!storage->known_to_kernels &&", ""),
    ("the shortcut reuses only the identical view", "shortcut.c",
     "!pg_has_view(write, &views[i])", "false"),
    ("the shortcut heeds work on its output", "shortcut.c", "!is_free_to_write(p, &out)", "false"),
    ("a write ends a version", "tape.h", "storage->version = 0;", ""),
]  # fmt: skip

RULES_OF_PROMISES = [
    ("a tape releases recipes before it writes", "run.c",
     "pg_recipes_release(tape->writes[i].view.storage) < 0", "false"),
    ("a write to part of a promise stores it", "record.c",
     "r->out_role != PG_ROLE_SCATTER &&\n        pg_view_fills_storage(r->out)", "true"),
    ("the gate releases recipes", "flush.c", "storage->dependents && intent != PG_READ", "false"),
    ("a flush snapshots the leaves it changes", "spare.c",
     "if (!changes_in_flush(d, found.reads[i]))", "if (true)"),
    ("a donor is read only element for element", "spare.c",
     "if (view->storage == dead &&", "if (false &&"),
    ("no recipe reads a donor", "spare.c", "|| dead->dependents ", ""),
    ("a borrowed copy goes stale", "expression.c", "storage->version == copy->version", "true"),
    ("a piece moves its bounds", "pieces.c", "bound->start += start * bound->steps[axis]", ""),
    ("a piece cuts no line", "pieces.c", "!is_kept(tape, axis) || length == 1", "length == 1"),
    ("an update in place runs in one piece", "pieces.c",
     "if (tape->reads[k].view.storage &&", "if (false &&"),
    ("an overlay's part has unit steps", "overlay.c", "|| at.steps[axis] != 1", ""),
    ("only the next plane repeats a face", "overlay.c",
     "from->offset == r->out->offset + inward &&", ""),
]  # fmt: skip

RULES_OF_TRANSFORMS = [
    ("a store waits for the loads of later stages", "transforms/stages.c",
     "has_bit(key->lines.overwritten_reads, i) &&", "false &&"),
    ("a view across transforms keeps their lines", "borrow.c", "!keeps_lines(plan)", "false"),
    ("only half a turn swaps halves", "transforms/views.c",
     "2 * shifts[axis] != source->shape[axis]", "!shifts[axis]"),
    ("a piece cuts no transformed line", "pieces.c", "tape->transform.whole_axes", "0"),
]  # fmt: skip

# With the programs that are to notice.
RULES = [("random_programs", *rule) for rule in RULES_OF_TAPES]
RULES += [("unstored_programs", *rule) for rule in RULES_OF_PROMISES]
RULES += [("transform_programs", *rule) for rule in RULES_OF_TRANSFORMS]


def verdict(tree, programs):
    """How the random programs fail in this tree, or None."""
    subprocess.run([sys.executable, "setup.py", "-q", "build_ext", "-i"], cwd=tree, check=True)
    command = [sys.executable, f"tests/support/{programs}.py", "0", str(PROGRAMS)]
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


def main(pattern=""):
    unnoticed = 0
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(shutil.copytree(ROOT, f"{folder}/tree", ignore=shutil.ignore_patterns(".*")))
        for programs, rule, name, sound, broken in RULES:
            if pattern not in rule:
                continue
            path = tree / FOLDER / name
            text = path.read_text()
            path.write_text(text.replace(sound, broken))
            failure = verdict(tree, programs)
            path.write_text(text)
            unnoticed += not failure
            print(f"{rule:45}{failure or 'UNNOTICED'}", flush=True)
    return unnoticed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
