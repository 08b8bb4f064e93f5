"""`stillwatch lists sync`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stillwatch.cli.connection import connect
from stillwatch.cli.enroll import note_look_alikes, send_entries
from stillwatch.cli.options import Encoding, Json, Server
from stillwatch.cli.output import Output, counted, progress_bars
from stillwatch.errors import ForbiddenError, InvalidInputError, NotFoundError, NotReadyError
from stillwatch.identifiers import clean_id
from stillwatch.manifest import read_entries
from stillwatch.text_files import DEFAULT_ENCODING

if TYPE_CHECKING:
    from stillwatch.cli.differences import Change
    from stillwatch.client import Client

REFUSALS = (ForbiddenError, InvalidInputError, NotFoundError)

DONE = {"add": "added", "update": "updated", "leave": "taken off the list", "erase": "erased"}


def sync(
    watchlist: Annotated[str, typer.Argument(metavar="LIST")],
    manifest: Annotated[Path, typer.Argument(help="A CSV manifest, or a folder of photos.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")
    ] = False,
    most_removed: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help="Change nothing if more would be removed. By default a tenth of the list or 3, "
            "whichever is more, and at most half of it.",
        ),
    ] = None,
    encoding: Encoding = DEFAULT_ENCODING,
    server: Server = "",
    as_json: Json = False,
) -> None:
    """Make a watchlist equal to a manifest: add, update and remove people by id."""
    from stillwatch.cli.differences import differences

    watchlist, entries = clean_id(watchlist, "watchlist"), read_entries(manifest, encoding)
    with connect(server, as_json) as (client, output), progress_bars() as progress:
        if watchlist not in {each.watchlist_id for each in client.watchlists()}:
            output.note(f"The watchlist {watchlist!r} is new.")
        found = differences(watchlist, entries, client.people(include_file_digests=True))
        if found.rows_of_other_lists:
            output.note(f"Passed over {counted(found.rows_of_other_lists, 'row')} of other lists.")
        for entry in found.unreadable:
            output.failure(entry.origin, entry.error)
        if found.removals and any(entry.id_in_doubt for entry in found.unreadable):
            output.note("Nobody is removed until it is clear whom every row is about.")
            found.removals = []
        refusal = _refusal(len(found.removals), found.listed, most_removed)
        if refusal and not dry_run:
            raise NotReadyError(refusal)

        changes = [*found.removals, *found.changes]
        tally: Counter[str] = Counter()
        for change in changes if dry_run else _applied(client, watchlist, changes, output):
            tally[change.action] += 1
            progress("Syncing", tally.total() / len(changes))
            parts = f" ({', '.join(change.parts)})" if change.parts else ""
            output.result(
                f"{change.person_id}: {'would be ' * dry_run}{DONE[change.action]}{parts}",
                person_id=change.person_id,
                action=change.action,
                changed=change.parts,
                dry_run=dry_run,
            )
        counts = ", ".join(f"{tally[action]:,} {done}" for action, done in DONE.items())
        output.note(
            f"{'Dry run' if dry_run else 'Synced'}: {counts}, {found.unchanged:,} unchanged, "
            f"{output.failures:,} refused."
        )
        if refusal:
            raise NotReadyError(refusal)


def _refusal(removed: int, listed: int, most: int | None) -> str:
    """An export that was cut short, or whose ids have changed form, must not empty the list."""
    if most is None:
        most = min(max(listed // 10, 3), listed // 2)
    if removed <= most:
        return ""
    return (
        f"this would remove {removed:,} of the list's {counted(listed, 'person', 'people')}, so "
        f"nothing was changed. If the manifest is right, give --most-removed {removed}"
    )


def _applied(
    client: "Client", watchlist: str, changes: list["Change"], output: Output
) -> Iterator["Change"]:
    """Each change that took effect, whole or in part."""
    enrolling: defaultdict[bool, dict[str, Change]] = defaultdict(dict)
    last_erased = next((each for each in reversed(changes) if each.action == "erase"), None)
    for change in changes:
        try:
            if change.action in ("leave", "erase"):
                # The site decides, since they may have been put on another list meanwhile.
                erased = client.remove_person(
                    change.person_id, watchlist, more_follow=change is not last_erased
                )
                change.action = "erase" if erased else "leave"
            elif change.fields:
                client.update_person(change.person_id, **change.fields)
        except REFUSALS as error:
            output.failure(change.person_id, error)
            continue
        if change.entries:
            enrolling[change.afresh][change.person_id] = change
        else:
            yield change
    for afresh, waiting in enrolling.items():
        entries = [entry for change in waiting.values() for entry in change.entries]
        for entry, result in send_entries(client, entries, afresh):
            if isinstance(result, str):
                output.failure(entry.origin, result)
                continue
            note_look_alikes(entry, result, output)
            if entry.person_id in waiting:
                yield waiting.pop(entry.person_id)
        for change in waiting.values():
            change.entries = []
            if change.fields:
                yield change
