"""The sizes past which input is refused. docs/reference/inputs.md lists them for users."""

MAX_PHOTO_BYTES = 64 * 2**20
MAX_PHOTO_PIXELS = 210 * 10**6
MAX_SIDE_PIXELS = 65_535
"""For photos and frames. The detector pads a very thin picture to many times its size."""

MAX_FACES_PER_PHOTO = 500
MAX_VIDEO_BYTES = 16 * 2**30
MAX_FRAME_PIXELS = 8192 * 4320
MAX_VIDEO_DAYS = 7
MAX_VIDEO_FRAMES = 10_000_000
MAX_UPLOADS = 256
MAX_UPLOADED_BYTES = 2 * MAX_VIDEO_BYTES
"""The total size of the videos that one gateway holds at a time."""

MAX_UPLOAD_PAUSE_SECONDS = 120
MAX_MANIFEST_BYTES = 256 * 2**20
MAX_FACES_PER_PERSON = 24
MAX_PHOTOS_JUDGED_TOGETHER = 2 * MAX_FACES_PER_PERSON
MAX_CALIBRATION_FACES = 10_000
MAX_ID_CHARACTERS = 200
MAX_GRPC_MESSAGE_BYTES = 2 * MAX_PHOTO_BYTES + 2**20
"""The largest request is Compare's, which carries two photos."""

MAX_FALSE_ALARM_RATE = 0.5
MAX_PAGE_SIZE = 1000
