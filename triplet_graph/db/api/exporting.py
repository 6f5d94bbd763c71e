"""Data out: a view as a file, or a whole study as Parquet; and such a study back in."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np

from triplet_graph.db import parquet, table_files
from triplet_graph.db.api.querying import StudyInfo, info
from triplet_graph.db.database import Store
from triplet_graph.db.gaussian_files import write_gaussians
from triplet_graph.db.results import DECLARED, refresh, revision
from triplet_graph.db.sql import Connection, query_text, scalar
from triplet_graph.db.votes import recount
from triplet_graph.errors import InputError, StudyError
from triplet_graph.support.checks import require_choice, require_whole
from triplet_graph.support.files import replacing, require_writable
from triplet_graph.support.limits import FilePath
from triplet_graph.support.progress import progress
from triplet_graph.support.text import Summary

_ALWAYS_CURRENT = (
    "items",
    "trials",
    "rejects",
    "triplets",
    "contradictions",
    "attributes",
    "rater_attributes",
)
_MOST_BUCKETS = 10_000
_EDGE_VIEWS = ("triplets", "augmented", "set_aside")
_LONG_VIEWS = (*_EDGE_VIEWS, "closeness")  # the only text of the user's in them is items' names
_ROWS_AT_ONCE = 500_000


@dataclass(frozen=True, repr=False)
class ExportSummary(Summary):
    """What was written where. `view` is None for a whole study."""

    view: str | None
    paths: list[Path]

    def __str__(self) -> str:
        first, *others = map(str, self.paths)
        beside = f", with {' and '.join(others)}" if others else ""
        return f"Wrote {self.view or 'the study'} to {first}{beside}."


def export(
    store: Store,
    output: FilePath,
    *,
    view: str | None = None,
    buckets: int | None = None,
    flat: bool = False,
) -> ExportSummary:
    """Write a view, brought up to date first; or, with no view, the whole study to a folder."""
    path = Path(output)
    result_of = {view: result for result in DECLARED.values() for view in result.views}
    if view is not None:
        view = view.strip().lower()
        require_choice("--view", view, sorted([*_ALWAYS_CURRENT, *result_of]))
    write = _writer(path, view, buckets, flat)
    if view in result_of:
        refresh(store, result_of[view])
    with store.reading() as db, progress("Exporting"):
        return ExportSummary(view, write(db))


def restore(
    store: Store,
    folder: FilePath,
) -> StudyInfo:
    """Make this study, which must be new, from a whole export."""
    spill_folder = store.limits.temp_dir or (store.path and store.path.parent)
    with store.writing(create=True) as db:
        if revision(db):
            raise StudyError(f"Cannot restore into {store.name}, which is in use.")
        with progress("Restoring"):
            parquet.read_study(db, Path(folder).expanduser(), spill_folder)
            recount(db)
    return info(store)


def _writer(
    path: Path, view: str | None, buckets: int | None, flat: bool
) -> Callable[[Connection], list[Path]]:
    """Refuse what cannot be written before any work is done, and return what writes the rest."""
    as_array = path.suffix.lower() == ".npy"
    edges = f"a --view of edges: {', '.join(_EDGE_VIEWS)}"
    if buckets is not None and view not in _EDGE_VIEWS:
        raise InputError(f"--buckets needs {edges}.")
    if as_array and view not in (*_EDGE_VIEWS, "embedding"):
        raise InputError(f".npy needs --view embedding, or {edges}.")
    if flat and view != "embedding":
        raise InputError("--flat needs --view embedding.")
    if buckets is not None:
        buckets = require_whole("--buckets", buckets, 1, _MOST_BUCKETS)
    if view is None and path.suffix.lower() in table_files.TABLE_SUFFIXES:
        raise InputError(f"Say with --view what goes to {path}. A whole study goes to a folder.")
    require_writable(path, folder=view is None or buckets is not None)
    if view and not (as_array or buckets):
        table_files.table_writer(path)

    def write(db: Connection) -> list[Path]:
        if view == "embedding" and (as_array or flat):
            return write_gaussians(db.view(view).to_arrow_table(), path, flat)
        if view and as_array and not buckets:
            return _write_array(db, view, path)
        if view and not buckets:
            names = db.sql("SELECT name FROM _private.item") if view in _LONG_VIEWS else None
            table_files.write_rows(db.view(view), path, texts=names)
            return [path]
        with replacing(path, folder=True, failure=duckdb.IOException) as draft:
            if view and buckets:
                parquet.write_buckets(db, view, buckets, draft)
            else:
                parquet.write_study(db, draft)
        return [path]

    return write


def _write_array(db: Connection, view: str, path: Path) -> list[Path]:
    """Write rows (anchor, closer, farther) as cblearn takes them: a row a vote, numbered from 0."""
    names = path.with_suffix(".items.csv")
    weight = "votes" if view == "triplets" else "1"
    n_rows = int(scalar(db, f"SELECT coalesce(sum({weight}), 0) FROM {view}"))
    edges = db.sql(query_text("db/numbered"), params={"view": view})
    with replacing(path) as draft:
        with draft.open("wb") as file:
            header = {"descr": "<i4", "fortran_order": False, "shape": (n_rows, 3)}
            np.lib.format.write_array_header_1_0(file, header)
            rows = edges.select(f"anchor, closer, farther, unnest(range({weight}))")
            for batch in rows.to_arrow_reader(_ROWS_AT_ONCE):
                file.write(np.column_stack(batch.columns[:3]).astype("<i4").tobytes())
        table_files.write_rows(
            db.sql("SELECT id, name AS item FROM _private.item ORDER BY id"), names
        )
    return [path, names]
