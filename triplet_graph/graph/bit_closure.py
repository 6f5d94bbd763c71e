"""The closure of dense graphs: each component has a row of bits, a bit to an item.

The loops run over all of a graph's edges at once, and not node by node: with a few edges to a
node, the processor would guess wrongly where most inner loops end.
"""

import numpy as np

from triplet_graph.graph.bits import (
    LANE,
    count_lane,
    empty_lanes,
    nonzero_mask,
    or_lane,
    popcount,
    trailing_zeros,
    unsigned,
)
from triplet_graph.graph.components import Components
from triplet_graph.graph.graphs import Graphs
from triplet_graph.graph.reach import AS_IDS, Reach, empty_reach
from triplet_graph.support.arrays import Ints
from triplet_graph.support.compiled import compiled

LANE_BITS = 64 * LANE
_IDS_AT_ONCE = 4


def close_with_bits(
    graphs: Graphs, components: Components, chosen: Ints, first: int, width: int
) -> Reach:
    """Close the chosen graphs over the `width` items from `first` on."""
    n_nodes, n_edges = np.diff(graphs.node_start), np.diff(graphs.edge_start[graphs.node_start])
    n_words, most_nodes = -(-width // 32), n_nodes[chosen].max()
    out = empty_reach(len(graphs.item), int(n_nodes[chosen].sum()) * n_words + _IDS_AT_ONCE)
    rows = empty_lanes(int(most_nodes) * -(-width // LANE_BITS) * LANE)
    links = np.empty((n_edges[chosen].max(), 2), np.uint32)
    ids = graphs.node_start, graphs.item, graphs.edge_start, graphs.source, graphs.target
    scratch = links, np.empty(most_nodes, np.int32), rows, rows.view(np.uint32)
    arrays = unsigned(*ids, components.of_node, components.members)
    return out.first_rows(_close(arrays, chosen, first, width, *scratch, out))


@compiled
def _close(
    ids: tuple[Ints, ...],
    chosen: Ints,
    first: int,
    width: int,
    links: Ints,
    shift: Ints,
    rows: Ints,
    half_words: Ints,
    out: Reach,
) -> int:
    """Fill `out`, and return its number of rows. `half_words` is a view of `rows`."""
    node_start, item, edge_start, source, target, of_node, members = ids
    row_node, first_bit, start, words, n_closer, n_farther = out
    stride, n_words = -(-width // LANE_BITS) * LANE, -(-width // 32)
    n_rows = used = 0
    for graph in chosen:
        low, high = np.int64(node_start[graph]), np.int64(node_start[graph + 1])

        # The edges as pairs of components, in reverse topological order of their sources.
        n_links = 0
        for node in members[low:high]:
            shift[node - low] = n_links - edge_start[node]
            n_links += np.int64(edge_start[node + 1]) - edge_start[node]
        for edge in range(edge_start[low], edge_start[high]):
            place = np.uint32(shift[np.uint64(source[edge] - low)] + np.int64(edge))
            links[place, 0] = of_node[source[edge]] - low
            links[place, 1] = of_node[target[edge]] - low

        # The in-degrees are only counted, so here a bit stands for a place in `members`. A lane of
        # those reaches no higher component: half the work, on rows that stay in the cache.
        for begin in range(low + first, min(low + first + width, high), LANE_BITS):
            end = min(np.int64(begin + LANE_BITS), high)
            for word in range((end - low) * LANE):
                rows[word] = 0
            for at in range(begin, end):
                _flip(rows, (of_node[members[at]] - low) * LANE, at - begin)
            for step in range(n_links):
                back = np.uint64(n_links - 1 - step)
                if links[back, 0] < end - low:
                    or_lane(rows, links[back, 1] * LANE, links[back, 0] * LANE)
            for at in range(begin, end):
                _flip(rows, (of_node[members[at]] - low) * LANE, at - begin)
            for node in members[low:high]:
                if of_node[node] >= end:
                    break
                n_closer[node] += count_lane(rows, (of_node[node] - low) * LANE)

        # Each row pulls in its successors', and now a bit stands for an item.
        for word in range((high - low) * stride):
            rows[word] = 0
        _flip_own_bits(rows, stride, item, of_node, low, high, first, width)
        for link in range(n_links):
            into, successor = links[link, 0] * stride, links[link, 1] * stride
            for lane in range(stride // LANE):
                or_lane(rows, into + LANE * lane, successor + LANE * lane)
        _flip_own_bits(rows, stride, item, of_node, low, high, first, width)
        for node in members[low:high]:
            row, n_reached = (of_node[node] - low) * stride, 0
            for lane in range(stride // LANE):
                n_reached += count_lane(rows, row + LANE * lane)
            n_farther[node] = n_reached

        for node in members[low:high]:
            row = (of_node[node] - low) * stride
            if n_farther[node] > n_words:
                for word in range(n_words):
                    words[np.uint64(used + word)] = half_words[np.uint64(2 * row + word)]
                first_bit[n_rows] = first
                used += n_words
            elif n_farther[node]:
                first_bit[n_rows] = AS_IDS
                used = _list_bits(rows, row, stride, first, words, used)
            else:
                continue
            row_node[n_rows] = node
            n_rows += 1
            start[n_rows] = used
    return n_rows


@compiled
def _flip_own_bits(
    rows: Ints,
    stride: int,
    item: Ints,
    of_node: Ints,
    low: np.int64,
    high: np.int64,
    first: int,
    width: int,
) -> None:
    for node in range(low, high):
        bit = item[node] - first
        if 0 <= bit < width:
            _flip(rows, (of_node[node] - low) * stride, bit)


@compiled
def _flip(rows: Ints, row: int, bit: int) -> None:
    rows[np.uint64(row + (bit >> 6))] ^= np.uint64(1) << np.uint64(bit & 63)


@compiled
def _list_bits(rows: Ints, row: int, stride: int, first: int, ids: Ints, used: int) -> int:
    """Append a row's items to `ids`, and return their new length. It may write a few more."""
    for begin in range(0, stride, 64):
        nonzero = np.uint64(0)
        for lane in range(begin, min(begin + 64, stride), LANE):
            nonzero |= nonzero_mask(rows, row + lane) << np.uint64(lane - begin)
        while nonzero:
            word = begin + trailing_zeros(nonzero)
            nonzero &= nonzero - np.uint64(1)
            bits, at = rows[np.uint64(row + word)], used
            used += popcount(bits)
            while bits:
                for _ in range(_IDS_AT_ONCE):
                    ids[np.uint64(at)] = first + 64 * word + trailing_zeros(bits)
                    bits &= bits - np.uint64(1)
                    at += 1
    return used
