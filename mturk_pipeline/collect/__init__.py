"""Publish, poll, review and pay, and the daemon that runs those steps."""
