"""Tails, quantiles, moments and the CRPS of a family that gives only its density."""
