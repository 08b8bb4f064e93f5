"""The sizes past which input is refused. docs/inputs.md lists them for users."""

MOST_PHOTO_BYTES = 64 * 2**20
MOST_PHOTO_PIXELS = 210 * 10**6
MOST_SIDE_PIXELS = 65_535
"""Of a photo or a frame. The detector pads a sliver until it is many times its size."""

MOST_FACES_PER_PHOTO = 500
MOST_VIDEO_BYTES = 16 * 2**30
MOST_FRAME_PIXELS = 8192 * 4320
MOST_VIDEO_DAYS = 7
MOST_VIDEO_FRAMES = 10_000_000
MOST_UPLOADS = 256
MOST_UPLOADED_BYTES = 2 * MOST_VIDEO_BYTES
"""Of all the videos that one gateway holds at a time."""

MOST_UPLOAD_PAUSE_SECONDS = 120
MOST_MANIFEST_BYTES = 256 * 2**20
MOST_FACES_PER_PERSON = 24
MOST_CALIBRATION_FACES = 10_000
MOST_ID_CHARACTERS = 200
MOST_GRPC_MESSAGE_BYTES = 2 * MOST_PHOTO_BYTES + 2**20
"""Compare carries two photos."""

HIGHEST_FALSE_ALARM_RATE = 0.5
MOST_PAGE_SIZE = 1000
