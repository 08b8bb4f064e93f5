"""`stillwatch lists sync`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stillwatch.cli.bulk_enroll import (
    EnrollOptions,
    enrollee,
    note_unused_columns,
    note_warnings,
    send_entries,
)
from stillwatch.cli.connection import REFUSALS, connect
from stillwatch.cli.options import Encoding, Json, Server
from stillwatch.cli.output import Output, counted, local_time, progress_bars
from stillwatch.errors import InvalidInputError, NotReadyError
from stillwatch.importing.manifest import Entry, read_entries
from stillwatch.importing.text_files import DEFAULT_ENCODING
from stillwatch.validation.identifiers import clean_id, folded

if TYPE_CHECKING:
    from stillwatch.cli.sync_plan import Change
    from stillwatch.client import Client

DONE = {"add": "added", "update": "updated", "leave": "taken off the list", "erase": "erased"}


def sync(
    watchlist: Annotated[str, typer.Argument(metavar="LIST")],
    manifest: Annotated[Path, typer.Argument(help="A CSV manifest, or a folder of photos.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")
    ] = False,
    max_removed: Annotated[
        int | None,
        typer.Option(
            "--most-removed",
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
    """Make a watchlist equal to a manifest: add, update and take off people by id."""
    from stillwatch.cli.sync_plan import plan_sync
    from stillwatch.client.people import ALL_STATES

    watchlist, entries = clean_id(watchlist, "watchlist"), read_entries(manifest, encoding)
    with connect(server, as_json) as (client, output), progress_bars() as progress:
        spellings = {folded(each.watchlist_id): each.watchlist_id for each in client.watchlists()}
        if folded(watchlist) not in spellings:
            output.note(f"The watchlist {watchlist!r} is new.")
        watchlist = spellings.get(folded(watchlist), watchlist)
        note_unused_columns(entries, output)
        people = client.people(include_file_digests=True, states=ALL_STATES)
        plan = plan_sync(watchlist, entries, people)
        if plan.rows_of_other_lists:
            output.note(f"Passed over {counted(plan.rows_of_other_lists, 'row')} of other lists.")
        run = _SyncRun(client, watchlist, output)
        for entry in plan.unreadable:
            run.refuse(entry, entry.error)
        if plan.removals and any(entry.id_in_doubt for entry in plan.unreadable):
            output.note("Nobody is removed until it is clear whom every row is about.")
            plan.removals = []
        refusal = _mass_removal_error(len(plan.removals), plan.listed, max_removed)
        if refusal and not dry_run:
            raise NotReadyError(refusal)

        changes = [*plan.removals, *plan.changes]
        tally: Counter[str] = Counter()
        for change in changes if dry_run else run.apply(changes):
            tally[change.action] += 1
            progress("Syncing", tally.total() / len(changes))
            _report(change, dry_run, output)
        if not dry_run:
            run.list_without_photo(plan.without_face)
        shown = [action for action in DONE if action != "erase" or tally[action]]
        counts = ", ".join(f"{tally[action]:,} {DONE[action]}" for action in shown)
        output.note(
            f"{'Dry run' if dry_run else 'Synced'}: {counts}, {plan.unchanged:,} unchanged, "
            f"{output.failures:,} refused."
        )
        if refusal:
            raise NotReadyError(refusal)


def _report(change: Change, dry_run: bool, output: Output) -> None:
    done = "put back" if change.reinstate else DONE[change.action]
    details = change.parts
    keys: dict[str, Any] = {"reinstated": True} if change.reinstate else {}
    if change.erase_time:
        details = [f"can be put back until {local_time(change.erase_time)}"]
        keys["erase_time"] = change.erase_time.ToJsonString()
    output.result(
        f"{change.person_id}: {'would be ' * dry_run}{done}"
        + (f" ({', '.join(details)})" if details else ""),
        person_id=change.person_id,
        action=change.action,
        changed=change.parts,
        dry_run=dry_run,
        **keys,
    )


def _mass_removal_error(removed: int, listed: int, limit: int | None) -> str:
    """An export that was cut short, or whose ids have changed form, must not empty the list."""
    if limit is None:
        limit = min(max(listed // 10, 3), listed // 2)
    if removed <= limit:
        return ""
    return (
        f"this would remove {removed:,} of the list's {counted(listed, 'person', 'people')}, so "
        f"nothing was changed. If the manifest is right, give --most-removed {removed}"
    )


class _SyncRun:
    """Carries out one sync's changes, and remembers whose photos were refused."""

    def __init__(self, client: Client, watchlist: str, output: Output) -> None:
        self._client, self._watchlist, self._output = client, watchlist, output
        self._problems: dict[str, str] = {}
        self._enrolled: set[str] = set()

    def refuse(self, entry: Entry, error: str) -> None:
        self._problems.setdefault(entry.person_id, error)
        self._output.failure(entry.origin, error, entry.person_id)

    def apply(self, changes: list[Change]) -> Iterator[Change]:
        """Each change that took effect, whole or in part."""
        enrolling: defaultdict[bool, dict[str, Change]] = defaultdict(dict)
        last_leaving = next((each for each in reversed(changes) if each.action == "leave"), None)
        for change in changes:
            try:
                self._change_record(change, more_follow=change is not last_leaving)
            except REFUSALS as error:
                self._output.failure(change.person_id, error, change.person_id)
                continue
            if change.entries:
                enrolling[change.replace_faces][change.person_id] = change
            else:
                yield change
        for replace_faces, waiting in enrolling.items():
            yield from self._enroll(waiting, replace_faces)

    def list_without_photo(self, without_face: list[Entry]) -> None:
        """List the people whose photos were all refused, so that the site shows them as
        unwatched."""
        listed = 0
        for entry in without_face:
            if entry.person_id in self._enrolled or entry.person_id not in self._problems:
                continue
            try:
                person = enrollee(entry, EnrollOptions())
                self._client.enroll_without_photo(person, self._problems[entry.person_id])
            except REFUSALS as error:
                self._output.failure(entry.origin, error, entry.person_id)
            else:
                listed += 1
        if listed:
            self._output.note(
                f"{counted(listed, 'person is', 'people are')} listed with no usable photo, and "
                "not watched; see `stillwatch people list --no-photo`."
            )

    def _change_record(self, change: Change, more_follow: bool) -> None:
        client, person_id = self._client, change.person_id
        if change.action == "leave" and change.fields:
            # The row's date has passed by this machine's clock. The site refuses it if it agrees.
            with suppress(InvalidInputError):
                client.update_person(person_id, **change.fields)
                change.action = "update"
                return
            change.fields = {}
        if change.action == "leave":
            done = client.unlist_person(person_id, self._watchlist, more_follow=more_follow)
            if done.erased:
                change.action = "erase"
            elif done.person.HasField("erase_time"):
                change.erase_time = done.person.erase_time
        if change.reinstate:
            expires = change.fields.pop("expires", None)
            client.reinstate_person(person_id, watchlists=[self._watchlist], expires=expires)
        if change.fields:
            client.update_person(person_id, **change.fields)

    def _enroll(self, waiting: dict[str, Change], replace_faces: bool) -> Iterator[Change]:
        from stillwatch.v1.enrollment_pb2 import OUTCOME_REINSTATED

        entries = [entry for change in waiting.values() for entry in change.entries]
        options = EnrollOptions(replace=replace_faces)
        for entry, result in send_entries(self._client, entries, options):
            if isinstance(result, str):
                self.refuse(entry, result)
                continue
            self._enrolled.add(entry.person_id)
            note_warnings(entry.origin, result, self._output)
            if change := waiting.pop(entry.person_id, None):
                change.reinstate |= result.outcome == OUTCOME_REINSTATED
                if change.fields_if_reinstated:
                    self._client.update_person(change.person_id, **change.fields_if_reinstated)
                yield change
        for change in waiting.values():
            change.entries = []
            if change.fields or change.reinstate:
                yield change
