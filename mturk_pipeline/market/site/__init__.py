"""The worker site: server-rendered pages over the rules in the package above."""
