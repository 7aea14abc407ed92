"""Trees and forests that split where the scores of a model depend on a covariate.

Start at `tree` or `forest`, the two engines. `engine` and `local` hold what they share.

Growing: `growth` goes level by level. `selection` chooses each split, from `covariates` and from
    the `scorers`' scores, with `whitening`, `search` and `significance`. It builds a `structure`.
Fitting the node model: `newton` maximises many weightings of a `node_model` in its `space`.
A tree: `profiling` for MOB's cuts, `shrinkage`; and for users `rules`, `inspection`, `summaries`.
A forest: `forest_estimate` predicts by a `local_fit` to the `neighbours`, which `grouping` or a
    `skeleton` (see `abridged`) make fewer. Also `tuning`, `centring` and `out_of_bag`.
Boosting: `learner` is the term tree().
"""
