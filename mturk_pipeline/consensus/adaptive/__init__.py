"""The decisions of the adaptive policy. `buyer.Buyer` makes them, for daemon and rehearsal."""
