"""Estimates that are made of draws, and what users ask of them."""
