"""Managing cameras."""

from collections.abc import Iterable, Sequence

from stillwatch.client.calls import unary
from stillwatch.client.stubs import Stubs
from stillwatch.v1 import cameras_pb2


class CameraCalls(Stubs):
    def cameras(self) -> Sequence[cameras_pb2.Camera]:
        return unary(self._cameras.ListCameras, cameras_pb2.ListCamerasRequest()).cameras

    def camera(self, camera_id: str) -> cameras_pb2.Camera:
        request = cameras_pb2.GetCameraRequest(camera_id=camera_id)
        return unary(self._cameras.GetCamera, request).camera

    def put_camera(
        self, camera: cameras_pb2.Camera, *, fields: Sequence[str] = (), only_new: bool = False
    ) -> cameras_pb2.Camera:
        """Add a camera or change it: all of its settings, or only the named `fields`."""
        request = cameras_pb2.PutCameraRequest(camera=camera, only_new=only_new)
        request.update_mask.paths.extend(fields)
        return unary(self._cameras.PutCamera, request).camera

    def apply_cameras(
        self, cameras: Iterable[cameras_pb2.Camera], *, prune: bool = False, dry_run: bool = False
    ) -> cameras_pb2.ApplyCamerasResponse:
        """Add or change all these cameras, or none if one is invalid. `prune` removes the rest."""
        request = cameras_pb2.ApplyCamerasRequest(cameras=cameras, prune=prune, dry_run=dry_run)
        return unary(self._cameras.ApplyCameras, request)

    def test_camera(
        self, camera: cameras_pb2.Camera, seconds: float = 0
    ) -> cameras_pb2.TestCameraResponse:
        """Watch a stream briefly. A camera with no address stands for the stored one of its id."""
        request = cameras_pb2.TestCameraRequest(camera=camera, seconds=seconds)
        return unary(self._cameras.TestCamera, request)

    def camera_picture(self, camera_id: str) -> cameras_pb2.GetCameraPictureResponse:
        """The camera's current picture, with the faces of unlisted people blurred."""
        request = cameras_pb2.GetCameraPictureRequest(camera_id=camera_id)
        return unary(self._cameras.GetCameraPicture, request)

    def remove_camera(self, camera_id: str) -> None:
        unary(self._cameras.RemoveCamera, cameras_pb2.RemoveCameraRequest(camera_id=camera_id))
