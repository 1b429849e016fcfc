"""Task types: what a HIT shows, how its answer is read and how votes become labels."""
