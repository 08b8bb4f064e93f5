import pytest

from stillwatch.recognizers import recognizer_class

RELEASED_OPTIONS = {
    "deep": {"model", "input_mean", "input_scale"},
    "eigenfaces": {"components", "plain", "tcpara", "least_votes", "most_faces"},
    "esvm": {"scheme", "selection", "whiten", "reframe", "seed"},
    "gabor": {"components", "cost", "compact", "most_faces"},
}


@pytest.mark.parametrize("name", RELEASED_OPTIONS)
def test_options_keep_the_names_that_stored_generations_use(name):
    assert RELEASED_OPTIONS[name] <= recognizer_class(name).options_class.model_fields.keys()
