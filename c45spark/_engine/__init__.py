"""The Spark passes. Only DataFrame APIs are used, so that they also run under Spark Connect.

A fit reads its input once, into cached blocks of NumPy arrays, and profiles it on the way.
Level by level, tasks add up histograms of the large nodes, and the driver splits those.
One shuffle then takes each small node's rows to a task, which grows and prunes the rest.
"""
