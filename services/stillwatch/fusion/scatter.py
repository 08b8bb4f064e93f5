"""Sends work to every channel and every shard. If any of them fails, so does the call."""

import asyncio
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from stillwatch.arrays import Arrays, stacked
from stillwatch.bus.bus import Bus
from stillwatch.bus.tasks import gather
from stillwatch.errors import UnavailableError
from stillwatch.matching.gallery import merge_rankings
from stillwatch.messages.wire import pack_arrays, pack_face, unpack_arrays, unpack_face
from stillwatch.recognizers.base import Recognizer
from stillwatch.recognizers.decision import Candidate, Ranking
from stillwatch.v1 import classifier_pb2, internal_pb2
from stillwatch.v1.classifier_pb2_grpc import ClassifierServiceStub
from stillwatch.v1.encoder_pb2 import EncodeRequest
from stillwatch.v1.encoder_pb2_grpc import EncoderServiceStub
from stillwatch.v1.internal_pb2 import Query, Snapshot

Faces = Sequence[internal_pb2.Face]

MAX_FACES_PER_CALL = 32
"""Keeps a call short, and lets several encoders share a large batch."""


class Scatter:
    def __init__(self, bus: Bus, background: bool = False) -> None:
        """With `background`, encoders serve these calls only when they have a core free."""
        self._bus = bus
        self._background = background
        self._groups: dict[tuple[str, ...], list[list[str]]] = {}
        """How the encoders were last found to divide each recognizer's channels."""

    async def encode(self, generation: int, recognizer: Recognizer[Any], faces: Faces) -> Arrays:
        starts = range(0, len(faces), MAX_FACES_PER_CALL)
        blocks = (faces[start : start + MAX_FACES_PER_CALL] for start in starts)
        return stacked(await gather(self._encode(generation, recognizer, each) for each in blocks))

    async def score(
        self, query: Query, probes: Arrays, model: bytes = b""
    ) -> tuple[list[Ranking], int, dict[str, str]]:
        """A ranking for each probe, the number of people searched, and names by person id."""
        request = classifier_pb2.ScoreRequest(query=query, probes=pack_arrays(probes), model=model)
        routes = _routes(query.snapshot)
        answers = await gather(
            ClassifierServiceStub(self._bus.channel(route)).Score(request)
            for route in ([random.choice(routes)] if model else routes)
        )
        rankings = [
            merge_rankings(
                list(map(Candidate, each.person_ids, each.scores, strict=True)) for each in of_probe
            )
            for of_probe in zip(*(answer.rankings for answer in answers), strict=True)
        ]
        names = {person: name for answer in answers for person, name in answer.names.items()}
        return rankings, sum(answer.listed for answer in answers), names

    async def fit(
        self, snapshot: Snapshot, recognizer: Recognizer[Any], people: Sequence[Faces]
    ) -> tuple[list[bytes], list[Arrays]]:
        """Each person's model, and the features of their last face."""
        faces, views, lasts = await asyncio.to_thread(_views, recognizer, people)
        features = await self.encode(snapshot.generation, recognizer, faces)
        routes = _routes(snapshot)
        random.shuffle(routes)
        # Any shard can fit anyone, so they share the work.
        shares = [part for part in np.array_split(np.arange(len(people)), len(routes)) if len(part)]
        answers = await gather(
            ClassifierServiceStub(self._bus.channel(route)).Fit(
                classifier_pb2.FitRequest(
                    generation=snapshot.generation,
                    people=[pack_arrays(rows_of(features, views[person])) for person in share],
                )
            )
            for route, share in zip(routes, shares, strict=False)
        )
        models = [model for answer in answers for model in answer.models]
        return models, [rows_of(features, [row]) for row in lasts]

    async def _encode(self, generation: int, recognizer: Recognizer[Any], faces: Faces) -> Arrays:
        async def encode_group(channels: list[str]) -> list[Arrays]:
            """A replica answers for the channels that it serves; the rest are asked elsewhere."""
            request = EncodeRequest(
                generation=generation, channels=channels, faces=faces, background=self._background
            )
            response = await EncoderServiceStub(self._bus.channel(channels[0])).Encode(request)
            features = unpack_arrays(response.features)
            rest = [channel for channel in channels if channel not in features]
            return [features, *(await encode_group(rest) if rest else [])]

        channels = recognizer.channels
        groups = self._groups.get(channels, [list(channels)])
        parts = [part for found in await gather(map(encode_group, groups)) for part in found]
        self._groups[channels] = [[name for name in channels if name in part] for part in parts]
        return {name: part[name] for name in channels for part in parts if name in part}


def rows_of(arrays: Arrays, rows: list[int]) -> Arrays:
    return {name: array[rows] for name, array in arrays.items()}


def _routes(snapshot: Snapshot) -> list[str]:
    if not snapshot.shards:
        raise UnavailableError("the classifier is unavailable: not all of its shards have started")
    return [f"{snapshot.shards}.{index}" for index in range(snapshot.shards)]


def _views(
    recognizer: Recognizer[Any], people: Sequence[Faces]
) -> tuple[list[internal_pb2.Face], list[list[int]], list[int]]:
    """The distinct faces to encode, and the rows of each person's views and of their last face."""
    encoded: list[internal_pb2.Face] = []
    views, lasts = [], []
    for person in people:
        own = {unpack_face(face): face for face in person}
        seen = recognizer.views(list(own))
        last = [face for face in own if not face.averaged][-1]
        rows = {face: len(encoded) + row for row, face in enumerate(dict.fromkeys([*seen, last]))}
        encoded += [own.get(face) or pack_face(face) for face in rows]
        views.append([rows[face] for face in seen])
        lasts.append(rows[last])
    return encoded, views, lasts
