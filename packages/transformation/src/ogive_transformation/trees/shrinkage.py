"""Draws the fits in a tree's nodes towards those above them."""

import dataclasses

import numpy as np

from ogive.arrays import Array, Matrix
from ogive_transformation.trees.newton import maximise
from ogive_transformation.trees.node_model import NodeModel
from ogive_transformation.trees.scorers import EXACT
from ogive_transformation.trees.space import LEAST_SHRINKAGE
from ogive_transformation.trees.structure import LEAF, Trees


def held_finite(model: NodeModel, members: Matrix, u: Array, covariance: Array) -> Array:
    """Fit again, with the least shrinkage, the leaves whose rows say less than that about some
    predictor. A leaf without events would otherwise call them impossible."""
    vague = np.einsum("ab,nba->n", model.space.moves, covariance) * LEAST_SHRINKAGE > 1
    vague, root = np.flatnonzero(vague & (members.sum(axis=1) > 0)), np.zeros(u.shape[1])
    held = dataclasses.replace(model, space=model.space.shrunk(LEAST_SHRINKAGE, root))
    u = u.copy()
    u[vague] = maximise(held, members[vague], np.zeros_like(u[vague]), EXACT).u
    return u


def james_stein(trees: Trees, u: Array, logliks: Array, edfs: Array) -> Array:
    """From the root down, move two children towards their parent by (df - 2) / LR of the way, for
    the likelihood ratio statistic of their split. A split refits every coefficient, though often
    only one differs, and the noise of the others can cost more than that one gains."""
    shrunk = u.copy()
    for parent in np.flatnonzero(trees.variable != LEAF):
        children = trees.left[parent] + np.arange(2)
        chance = edfs[children].sum() - edfs[parent] - 2
        ratio = 2 * (logliks[children].sum() - logliks[parent])
        if chance > 0:
            shrunk[children] += chance / max(ratio, chance) * (shrunk[parent] - u[children])
    return shrunk
