"""Growing a site quickly, by copying the stored rows of the people who are enrolled."""

from contextlib import closing

import sqlalchemy as sql

from stillwatch.registry import site
from stillwatch.registry.storage.database import Database, transaction
from stillwatch.registry.tables.people import faces, memberships, models, people
from stillwatch.settings import Settings
from stillwatch.validation.identifiers import person_key


def copy_people(home, count):
    """Add copy-0, copy-1 and so on to a stopped site, copying its people in turn by id."""
    ids = {person_key(each): each for each in (f"copy-{n}" for n in range(count))}
    with (
        closing(Database.of(Settings(home=home))) as database,
        transaction(database.engines.writes) as db,
    ):
        originals = db.scalars(sql.select(people.c.key).order_by(people.c.person_id)).all()
        for table in (people, faces, memberships, models):
            stored = db.execute(sql.select(table)).mappings().all()
            rows = [
                {**row, "key": key, **({"person_id": person_id} if table is people else {})}
                for n, (key, person_id) in enumerate(ids.items())
                for row in stored
                if row["key"] == originals[n % len(originals)]
            ]
            db.execute(sql.insert(table), rows)
        site.record_changes(db, list(ids))
