"""The lasso and its relatives: the term, its penalty, and what they learn."""
