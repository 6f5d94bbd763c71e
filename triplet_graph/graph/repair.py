"""Choosing the edges to set aside, given a score for each node."""

from collections.abc import Callable

import numpy as np

from triplet_graph.graph.graphs import Graphs, Majority
from triplet_graph.support.arrays import Floats, Ints, Mask

# Cycles are broken in rounds, since the first few edges often break them all. A round takes this
# share of a component's opposed edges, and at least one.
_ROUNDS = (0, 1 / 16, 1 / 4, 1 / 2, 1)

# In log odds, what each vote of a majority beyond the first adds to an edge's support.
_VOTE = 1.0


def support(majority: Majority, scores: Floats) -> Floats:
    """Return how much speaks for each edge: the margin of its scores, and its further votes."""
    graphs, votes, against = majority.graphs, majority.votes, majority.against
    return scores[graphs.target] - scores[graphs.source] + _VOTE * (votes - against - 1)


def break_cycles(
    majority: Majority, kept: Mask, scores: Floats, membership: Callable[[Graphs], Ints]
) -> Mask:
    """Return edges inside strong components without which the `kept` ones are acyclic.

    Only edges against the order of the scores are taken, the least supported first. The others
    can form no cycle. `membership` numbers each node's strong component.
    """
    graphs, supports = majority.graphs, support(majority, scores)
    margin = scores[graphs.target] - scores[graphs.source]
    is_opposed = (margin < 0) | ((margin == 0) & (graphs.source > graphs.target))
    dropped = np.zeros(len(kept), bool)
    cyclic = graphs._replace(row=np.arange(len(kept), dtype=np.int32)).keeping(kept)
    for share in _ROUNDS:
        cyclic = cyclic.keeping(~dropped[cyclic.row])
        component = membership(cyclic)
        cyclic = cyclic.keeping(component[cyclic.source] == component[cyclic.target])
        suspects = cyclic.row[is_opposed[cyclic.row]]
        if not len(suspects):
            break
        home = component[graphs.source[suspects]]
        order = np.lexsort((supports[suspects], home))
        suspects, home = suspects[order], home[order]
        place = np.arange(len(home)) - np.searchsorted(home, home)
        dropped[suspects[place <= share * (np.bincount(home)[home] - 1)]] = True
    return dropped
