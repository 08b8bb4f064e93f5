"""Calibrating a site on the people of ORL whom no test enrolls."""

from stillwatch.v1.site_pb2 import AddCalibrationPhotosRequest


def add_passers_by(client, orl, people=slice(8, 28), camera=""):
    requests = [
        AddCalibrationPhotosRequest(photo=path.read_bytes(), group=person, camera=camera)
        for person, paths in list(orl.items())[people]
        for path in paths[:5]
    ]
    return sum(result.faces for result in client.add_calibration_photos(requests))


def rebuilt(client, *arguments):
    """The generation that took over."""
    return list(client.rebuild(*arguments))[-1].generation
