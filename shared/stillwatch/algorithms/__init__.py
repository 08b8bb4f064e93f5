"""What recognizers are built from: PCA, a linear SVM, clustering by person, and held-out folds."""
