"""What every sampler shares: the priors, the options and the diagnostics."""

from ogive_engines.sampling.priors import Priors
from ogive_engines.sampling.sampler import Chains, Sampler
from ogive_engines.sampling.variance_priors import VariancePrior

__all__ = ["Chains", "Priors", "Sampler", "VariancePrior"]
