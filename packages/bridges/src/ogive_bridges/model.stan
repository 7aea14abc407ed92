// Every model that ogive hands to Stan. Its family and structure are data, so it is compiled once.
functions {
  vector inverse_link(int link, vector eta) {
    if (link == 1) return eta;
    if (link == 2) return exp(eta);
    if (link == 3) return inv(eta);
    if (link == 4) return square(eta);
    if (link == 5) return inv_logit(eta);
    if (link == 6) return Phi(eta);
    return inv_cloglog(eta);
  }
}
data {
  int family;
  int rows;
  vector[rows] y;
  array[rows] int counts;
  array[rows] int trials;

  // Rows of equal frequency weight stand together.
  int runs;
  array[runs + 1] int run_edges;
  vector[runs] weights;

  int parameter_count;
  array[parameter_count] int links;
  vector[parameter_count] least;
  vector[parameter_count] most;

  // Each parameter's predictor, and then the standardised distances from the normal priors' means.
  int outputs;
  int coefficients;
  vector[outputs] offsets;
  int design_entries;
  vector[design_entries] design_values;
  array[design_entries] int design_columns;
  array[outputs + 1] int design_starts;

  int effects;
  int basis_entries;
  vector[basis_entries] basis_values;
  array[basis_entries] int basis_columns;
  array[coefficients + 1] int basis_starts;
  vector[effects] information;
  vector[effects] pull;
  vector[effects] known_precision;

  int variances;
  array[variances] int prior_kinds;
  vector[variances] prior_shapes;
  matrix[effects, variances] loadings;
  int shrunk_count;
  array[shrunk_count] int shrunk;
}
parameters {
  vector[effects] z;
  vector[variances] log_ratio; // Of each standard deviation to the scale of its prior.
}
model {
  vector[effects] precision = known_precision;
  if (variances > 0) {
    precision += loadings * exp(-2 * log_ratio);
    target += sum(log(precision[shrunk])) / 2;
  }
  for (k in 1 : variances) {
    real r = log_ratio[k];
    if (prior_kinds[k] == 1) target += r - exp(r);
    else if (prior_kinds[k] == 2) target += r - exp(2 * r) / 2;
    else if (prior_kinds[k] == 3) target += r - log1p_exp(2 * r);
    else target += -2 * prior_shapes[k] * r - exp(-2 * r);
  }

  // An effect is centred where the data outweighs its prior, and non-centred where it does not.
  vector[effects] width = inv_sqrt(information + precision);
  vector[effects] u = (pull .* width + z) .* width;
  target += sum(log(width)) - dot_product(precision, square(u)) / 2;

  vector[coefficients] b = csr_matrix_times_vector(
    coefficients, effects, basis_values, basis_columns, basis_starts, u);
  vector[outputs] eta = offsets + csr_matrix_times_vector(
    outputs, coefficients, design_values, design_columns, design_starts, b);
  target += -dot_self(tail(eta, outputs - parameter_count * rows)) / 2;

  for (run in 1 : runs) {
    int first = run_edges[run] + 1;
    int last = run_edges[run + 1];
    int n = last - first + 1;
    array[parameter_count] vector[n] theta;
    for (k in 1 : parameter_count) {
      theta[k] = inverse_link(links[k], segment(eta, (k - 1) * rows + first, n));
      if (min(theta[k]) < least[k] || max(theta[k]) > most[k]) reject("A parameter is out of range.");
    }
    vector[n] v = y[first : last];
    array[n] int c = counts[first : last];
    real loglik;
    if (family == 1) loglik = normal_lupdf(v | theta[1], theta[2]);
    else if (family == 2) loglik = student_t_lupdf(v | theta[3], theta[1], theta[2]);
    else if (family == 3) loglik = logistic_lupdf(v | theta[1], theta[2]);
    else if (family == 4) loglik = lognormal_lupdf(v | theta[1], theta[2]);
    else if (family == 5) loglik = weibull_lupdf(v | theta[2], theta[1]);
    else if (family == 6) {
      vector[n] shape = inv_square(theta[2]);
      loglik = gamma_lupdf(v | shape, shape ./ theta[1]);
    } else if (family == 7) {
      vector[n] size = inv_square(theta[2]) - 1;
      loglik = beta_lupdf(v | theta[1] .* size, (1 - theta[1]) .* size);
    }
    else if (family == 8) loglik = poisson_lupmf(c | theta[1]);
    else if (family == 9) loglik = neg_binomial_2_lupmf(c | theta[1], inv(theta[2]));
    else loglik = binomial_lupmf(c | trials[first : last], theta[1]);
    target += weights[run] * loglik;
  }
}
