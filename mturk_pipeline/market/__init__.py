"""A marketplace that speaks the MTurk requester protocol, with a site for workers."""
