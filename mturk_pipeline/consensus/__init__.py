"""Weights, aggregation, agreement and stopping rules: arrays in, arrays out."""
