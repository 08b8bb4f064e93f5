"""An ensemble of template matchers (Bashbaghi et al., 2014), on `esvm`'s own features."""

import numpy as np

from stillwatch.arrays import Arrays, Floats
from stillwatch.recognizers.esvm.descriptors import LENGTH
from stillwatch.recognizers.esvm.features import joined


def template_scores(stills: Arrays, probes: Arrays) -> Floats:
    """(probes, stills) scores: minus the mean Euclidean distance over patches and descriptors."""
    templates, faces = (
        rows.reshape(len(rows), -1, LENGTH).swapaxes(0, 1).astype(np.float32)
        for rows in map(joined, (stills, probes))
    )
    squares = (faces**2).sum(axis=2)[:, :, None] + (templates**2).sum(axis=2)[:, None]
    distances = np.sqrt(np.maximum(squares - 2 * faces @ templates.swapaxes(1, 2), 0))
    return np.asarray(-distances.mean(axis=0))
