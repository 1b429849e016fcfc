"""The adaptive policy. `buyer.Buyer` makes its decisions, for the daemon and for `rehearsal`."""
