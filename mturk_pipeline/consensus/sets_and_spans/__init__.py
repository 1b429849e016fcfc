"""Consensus on answers that can be partly right. `multilabel` and `spans` have the methods."""
