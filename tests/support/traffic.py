"""Clients that keep enrolling, identifying and watching, and note all that happens to them."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from stillwatch.client import Client
from stillwatch.errors import InvalidInputError, OutdatedError, StillwatchError, UnavailableError


class Call(NamedTuple):
    start: float
    end: float
    failure: str


class Traffic:
    def __init__(self, address, photos, pause=0.25, enrollment_pause=1):
        """`photos` are of different people, by id. The first few are enrolled at once."""
        self._client, self._photos = Client(address), photos
        self._unenrolled = list(photos)
        self._stopped = threading.Event()
        self._chance = random.Random(0)
        self.enrolled, self.calls, self.unnamed, self.watched = [], [], [], []
        self.answered = 0.0
        """When the last identification that succeeded began."""
        while len(self.enrolled) < 8:
            self._enroll()
        self._threads = ThreadPoolExecutor()
        self._jobs = [
            self._threads.submit(self._repeat, self._enroll, enrollment_pause),
            self._threads.submit(self._repeat, self._identify, pause),
            self._threads.submit(self._watch),
        ]

    def failures(self, start, end):
        return [call.failure for call in self.calls if call.failure and start <= call.start <= end]

    def close(self):
        self._stopped.set()
        try:
            for job in self._jobs[:2]:
                job.result()
        finally:
            self._client.close()
            self._threads.shutdown()

    def _repeat(self, work, pause):
        while not self._stopped.wait(pause):
            start, failure = time.time(), ""
            try:
                work()
            except (UnavailableError, OutdatedError) as error:
                failure = str(error)
            self.calls.append(Call(start, time.time(), failure))

    def _enroll(self):
        person_id = self._unenrolled.pop(0)
        with suppress(InvalidInputError):
            self._client.enroll(person_id, self._photos[person_id])
            self.enrolled.append(person_id)

    def _identify(self):
        """The very photo that was enrolled: only a search that left someone out can miss it."""
        person_id, start = (
            self._chance.choice([*self.enrolled[:8], *self.enrolled[-8:]]),
            time.time(),
        )
        faces = self._client.identify(self._photos[person_id])
        if person_id not in [face.match.person_id for face in faces]:
            self.unnamed.append((start, person_id))
        self.answered = start

    def _watch(self):
        cursor = "0"
        while not self._stopped.wait(0.2):
            with suppress(StillwatchError):
                for event in self._client.watch_alerts(cursor=cursor):
                    cursor = event.cursor
                    if event.HasField("alert"):
                        self.watched.append(event.alert)
