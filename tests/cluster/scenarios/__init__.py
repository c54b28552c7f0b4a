"""The scenarios that tests/cluster/run executes. They run on the node, which can reach the pods."""
