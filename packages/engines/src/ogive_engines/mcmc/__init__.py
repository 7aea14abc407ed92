"""Blockwise Markov chain Monte Carlo on core's loop. Each file holds one kind of update."""
