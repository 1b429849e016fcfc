"""Simulated and replayed workers, who use the worker site over HTTP."""
