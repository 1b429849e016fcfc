"""Policies decide which votes to buy next."""
