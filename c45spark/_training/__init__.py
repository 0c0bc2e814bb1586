"""How each learner proceeds, written once for every back end.

A tree's fit, in passes over an `EncodedTable`:

1. Level by level, tasks count, merge and score the large nodes, and the driver splits those.
2. One shuffle takes each small node's rows to a task, which grows and prunes its subtree.
3. The driver joins the subtrees, and prunes the top.
4. Tasks find the observed thresholds, and count held-out rows, where the params ask for that.
"""
