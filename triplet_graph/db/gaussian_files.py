"""Files of Gaussians: rows like the view `embedding`, or plain numbers for other programs."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from triplet_graph.db.table_files import table_writer, write_table
from triplet_graph.support.arrays import Floats
from triplet_graph.support.files import replacing, require_writable
from triplet_graph.support.limits import FilePath


def require_gaussian_file(output: FilePath) -> Path:
    """Refuse a file that `write_gaussians` could not write."""
    require_writable(path := Path(output).expanduser())
    if path.suffix.lower() != ".npy":
        table_writer(path)
    return path


def write_gaussians(gaussians: pa.Table, path: Path, flat: bool) -> list[Path]:
    """Write rows of `item`, `mean` and `covariance`, and return the files."""
    if path.suffix.lower() == ".npy":
        return _write_arrays(gaussians, path)
    write_table(_as_numeric_columns(gaussians) if flat else gaussians, path)
    return [path]


def _as_numeric_columns(gaussians: pa.Table) -> pa.Table:
    """Give each coordinate a column, and each covariance on or above the diagonal.

    Examples
    --------
    >>> rows = pa.table({"item": ["cat"], "mean": [[1, 2]], "covariance": [[[3, 4], [4, 5]]]})
    >>> _as_numeric_columns(rows).column_names
    ['item', 'mean_1', 'mean_2', 'covariance_1_1', 'covariance_1_2', 'covariance_2_2']
    """
    means, covariances = _arrays(gaussians)
    columns = {"item": gaussians["item"]}
    columns |= {f"mean_{axis}": values for axis, values in enumerate(means.T, 1)}
    for i, j in zip(*np.triu_indices(means.shape[1]), strict=True):
        columns[f"covariance_{i + 1}_{j + 1}"] = covariances[:, i, j]
    return pa.table(columns)


def _write_arrays(gaussians: pa.Table, path: Path) -> list[Path]:
    """Write the means as .npy; and beside them the covariances, and the rows' names."""
    paths = [path, path.with_suffix(".covariances.npy"), path.with_suffix(".items.csv")]
    with replacing(paths[0]) as first, replacing(paths[1]) as second:
        for draft, array in zip((first, second), _arrays(gaussians), strict=True):
            with draft.open("wb") as file:
                np.save(file, array)
        names = {"id": np.arange(len(gaussians)), "item": gaussians["item"]}
        write_table(pa.table(names), paths[2])
    return paths


def _arrays(gaussians: pa.Table) -> tuple[Floats, Floats]:
    means = pc.list_flatten(gaussians["mean"]).to_numpy().reshape(len(gaussians), -1)
    cells = pc.list_flatten(gaussians["covariance"], recursive=True).to_numpy()
    return means, cells.reshape(*means.shape, -1)
