"""Trees and forests that split where the scores of a model depend on a covariate.

Start at `tree` or `forest`, the two engines. `engine` and `local_estimate` hold what they share.

Growing: `growth` goes level by level. `selection` chooses each split, from `covariates` and from
    the `scorers`' scores, with `whitening`, `search` and `p_values`. It builds a `structure`.
Fitting the node model: `newton` maximises many weightings of a `node_model` in its `space`.
A tree: `mob` for cuts by likelihood, `shrinkage`; and for users `rules`, `inspection`, `summaries`.
A forest: `forest_estimate` predicts by a `local_fit` to the `neighbours`, which `grouping` or a
    `skeleton` (see `with_skeletons`) make fewer. Also `tuning`, `centring` and `out_of_bag`.
Boosting: `learner` is the term tree().
"""
