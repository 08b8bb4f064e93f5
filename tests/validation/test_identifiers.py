import pytest
from hypothesis import given
from hypothesis import strategies as st

from stillwatch.errors import InvalidInputError
from stillwatch.validation.identifiers import clean_id, clean_text, person_key, terminal_safe


@given(st.text(st.characters(), max_size=40))
def test_any_file_name_can_be_made_an_id_and_cleaning_it_again_changes_nothing(name):
    cleaned = clean_text(terminal_safe(name), "name")
    assert clean_text(cleaned, "name") == cleaned
    assert 0 <= person_key(cleaned) < 2**63


@pytest.mark.parametrize("name", ["نیک\u200cبخت", "山田\u3000太郎", "de\u00a0Gaulle", "=1+1"])
def test_the_spaces_and_joiners_of_any_script_are_kept(name):
    assert clean_id(terminal_safe(name)) == name


@pytest.mark.parametrize("text", ["", " ", "a\tb", "\x1b[2J", "x" * 201])
def test_what_cannot_be_an_id_is_refused(text):
    with pytest.raises(InvalidInputError):
        clean_id(text)
