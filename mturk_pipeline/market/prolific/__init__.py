"""Recruits the marketplace's workers from Prolific, and pays them there."""
