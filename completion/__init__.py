"""Head and body orientation from sparse labels, by GPR and matrix completion (Tan et al. 2018)."""
