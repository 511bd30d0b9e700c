import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from overread.inference.prefix_tree import grow_trees

SEQUENCES = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=7), min_size=1, max_size=25)


@given(SEQUENCES, st.integers(1, 30))
def test_each_leaf_sees_its_own_sequence_at_its_own_positions(sequences, max_nodes):
    seen = []
    for tree in grow_trees(sequences, max_nodes):
        assert len(tree.tokens) <= max(max_nodes, 7)
        for number, leaf in tree.leaves.items():
            nodes = np.flatnonzero(tree.visibility()[leaf])
            assert [tree.tokens[node] for node in nodes] == sequences[number]
            assert [tree.depths[node] for node in nodes] == list(range(len(nodes)))
            seen.append(number)
    assert sorted(seen) == list(range(len(sequences)))


@given(SEQUENCES)
def test_one_tree_has_a_node_for_each_distinct_prefix(sequences):
    (tree,) = grow_trees(sequences, 1000)
    assert len(tree.tokens) == len({tuple(s[: n + 1]) for s in sequences for n in range(len(s))})
