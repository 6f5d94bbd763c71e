"""The work of `augment`: plan once, then repair and close each batch of anchors on its own."""

import logging
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np

from triplet_graph.db.database import Store
from triplet_graph.db.memory import trim_cache
from triplet_graph.db.results import Save
from triplet_graph.db.sql import Connection, insert, one_row, run
from triplet_graph.db.votes import require_triplets
from triplet_graph.graph.api.linkage import read_groups
from triplet_graph.graph.api.sampling import (
    consensus_sample,
    questions_per_anchor,
    read_batch,
    sample_anchors,
)
from triplet_graph.graph.dask_engine import on_cluster
from triplet_graph.graph.noise import ErrorRate, error_rate
from triplet_graph.graph.pipeline import (
    OnThreads,
    Output,
    Plan,
    Runner,
    choose_engine,
)
from triplet_graph.graph.ranking import item_space, ranking_length
from triplet_graph.graph.results import AugmentSettings
from triplet_graph.graph.scores import own_answers_only
from triplet_graph.support.arrays import Ints
from triplet_graph.support.limits import Limits
from triplet_graph.support.parallel import split_by_weight
from triplet_graph.support.progress import progress

log = logging.getLogger(__name__)

QUESTIONS_PER_BATCH = 500_000
_BYTES_PER_QUESTION = 1000  # of all that a batch in flight holds, with room to spare

_TABLES = {
    Output.CYCLES: "cycle",
    Output.CLOSURE: "reach",
    Output.DEGREES: "degree",
    Output.SET_ASIDE: "set_aside",
    Output.RANKING: "ranking",
}


def compute(store: Store, settings: AugmentSettings, save: Save) -> None:
    """Repair and close every anchor's graph."""
    with store.reading() as db:
        counts = questions_per_anchor(db, require_triplets(db))
    with _runner(store, settings) as runner:
        plan, errors = _make_plan(store, counts, settings, runner)
        with progress("Augmenting"), save as (db, found):
            _write_closure(db, counts, plan, runner, store.limits)
            found |= one_row(run(db, "graph/totals"))
            in_cycles = found.pop("edges_in_cycles")
            lost = in_cycles if settings.repair == "none" else found["set_aside"]
            found |= {
                "repair": settings.repair,
                "error_rate": errors.estimate if errors else None,
                "inferred": found["augmented"] - (found["edges"] - lost),
                "engine": plan.engine,
            }


def _runner(store: Store, settings: AugmentSettings) -> AbstractContextManager[Runner]:
    if settings.scheduler is None:
        return nullcontext(OnThreads(store.limits.threads))
    shared_dir = settings.shared_dir or (store.path.parent if store.path else Path.cwd())
    return on_cluster(settings.scheduler, Path(shared_dir), store.limits.threads)


def _make_plan(
    store: Store, counts: Ints, settings: AugmentSettings, runner: Runner
) -> tuple[Plan, ErrorRate | None]:
    """Return what the batches need to know, and the log's error rate."""
    n_items, seed = len(counts), int(settings.seed)
    engine = choose_engine(counts) if settings.engine == "auto" else settings.engine
    with store.reading() as db, progress("Sampling the answers"):
        errors = error_rate(sample_anchors(db, counts, seed), n_items)
        group = read_groups(db)
        sample = consensus_sample(db, counts, seed) if settings.repair == "consensus" else None
    if group.any():
        log.warning(
            f"The items fall into {group.max() + 1:,} groups that no chain of answers links. "
            "Around each anchor, `neighbors` ranks the other groups last."
        )
    model, least_support = own_answers_only(n_items), -np.inf
    if sample is not None:
        with progress("Pooling the evidence of all anchors"):
            fit = "triplet_graph.graph.pooled_fit:fit_consensus"
            model, least_support = runner.call(fit, sample, errors, seed, store.limits.threads)
    space = item_space(model.points, group)
    return Plan(n_items, engine, settings.repair, model, least_support, space), errors


def _write_closure(
    db: Connection, counts: Ints, plan: Plan, runner: Runner, limits: Limits
) -> None:
    size = QUESTIONS_PER_BATCH
    if limits.memory:
        size = min(size, limits.memory // (_BYTES_PER_QUESTION * (limits.threads + 2)))
    runs = split_by_weight(counts + ranking_length(plan.n_items) // 4, size)
    with progress("Closing each anchor's graph", total=len(runs)) as advance:
        for outputs in runner.augment((read_batch(db, anchors) for anchors in runs), plan):
            for output, rows in outputs:
                if len(rows):
                    insert(db, _TABLES[output], rows)
            trim_cache(db, limits)
            advance(1)
    run(db, "graph/sum_degrees")
