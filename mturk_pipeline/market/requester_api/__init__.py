"""The MTurk requester API: the wire format here, the rules in the package above."""
