"""The exemplar SVM ensemble as the paper gives it, on scikit-learn: a reference and a peer."""

import numpy as np
from scipy.special import expit
from sklearn.svm import SVC

from stillwatch.recognizers.esvm.training import COSTS


def train(still, negatives, subspaces, tolerance=1e-3):
    """A libsvm model for each subspace, with its negative support vector nearest the still."""
    labels = [1] + [0] * len(negatives)
    pool = []
    for subspace in subspaces:
        points = np.vstack([still[subspace], negatives[:, subspace]]).astype(float)
        svm = SVC(kernel="linear", class_weight={1: COSTS[0], 0: COSTS[1]}, tol=tolerance)
        support = svm.fit(points, labels).support_vectors_[svm.support_ > 0]
        pool.append((svm, support[np.linalg.norm(support - points[0], axis=1).argmin()]))
    return pool


def score(probe, still, pool, subspaces, sigmoids, selection=True):
    """Algorithm 1, for one probe and one person. A sigmoid is a slope and an offset."""
    every, kept = [], []
    for (svm, support), subspace, (slope, offset) in zip(pool, subspaces, sigmoids, strict=True):
        point = probe[subspace].astype(float)
        every.append(expit(slope * svm.decision_function([point])[0] + offset))
        if selection and np.linalg.norm(point - still[subspace]) <= np.linalg.norm(point - support):
            kept.append(every[-1])
    return np.mean(kept or every)
