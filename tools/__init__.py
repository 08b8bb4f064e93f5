"""Programs for working on Stillwatch. They are not part of the wheel."""
