"""What every sampler shares: the priors, the options, and the estimate made of draws."""

from ogive.sampling.priors import Priors
from ogive.sampling.sampled import Diagnostic, Sampled
from ogive.sampling.sampler import Chains, Sampler
from ogive.sampling.variance_priors import VariancePrior

__all__ = ["Chains", "Diagnostic", "Priors", "Sampled", "Sampler", "VariancePrior"]
