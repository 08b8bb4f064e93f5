"""Opening untrusted video, so that it cannot reach other files or hosts, or decode huge frames."""

from pathlib import Path
from typing import IO

import av
from av.container import InputContainer

from stillwatch.errors import InvalidInputError, TooLargeError
from stillwatch.limits import MAX_FRAME_PIXELS, MAX_SIDE_PIXELS

STREAM_TIMEOUT_SECONDS = 5.0

# Playlists and other formats that name further files are left out.
CONTAINERS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,dhav,h264,hevc,m4v,ivf,obu,"
    "mjpeg,mpjpeg,jpeg_pipe,gif,yuv4mpegpipe"
)
DECODER_OPTIONS = {"max_pixels": str(MAX_FRAME_PIXELS)}
FILE_OPTIONS = {
    "format_whitelist": CONTAINERS,
    "protocol_whitelist": "none",
    # Otherwise FFmpeg decodes frames to probe the file, for FLV and MPEG-PS whatever their size.
    "codec_whitelist": "none",
}
STREAM_OPTIONS = {
    # Keep probing short, since the frames that arrive meanwhile are searched late.
    "analyzeduration": "500000",
    "fpsprobesize": "0",
    # Cameras come with self-signed certificates, and are reached by addresses that those do not
    # name. TLS therefore encrypts a stream, but does not prove who sends it.
    "tls_verify": "0",
}
HTTP_OPTIONS = {**FILE_OPTIONS, **STREAM_OPTIONS, "protocol_whitelist": "tcp,tls,http,https"}
RTSP_OPTIONS = {
    **DECODER_OPTIONS,
    **STREAM_OPTIONS,
    "format_whitelist": f"{CONTAINERS},rtsp",
    "protocol_whitelist": "rtsp,rtsps,rtp,tcp,tls",
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
}


def open_video(source: Path | IO[bytes] | str) -> tuple[InputContainer, av.VideoStream]:
    """Open a file, a binary stream or a camera's address, and pick its main video stream."""
    container = _open(source)
    try:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or _is_cover_art(stream):
            raise InvalidInputError(
                "it has only sound, and no video" if container.streams.audio else "it has no video"
            )
        if stream.codec_context is None:
            raise InvalidInputError("the video's codec is unknown; convert it to H.264")
        check_frame_size(stream.codec_context.width, stream.codec_context.height)
    except InvalidInputError, TooLargeError:
        container.close()
        raise
    # One thread spends the least CPU on a frame; cameras and uploads run side by side.
    stream.codec_context.thread_count, stream.codec_context.options = 1, dict(DECODER_OPTIONS)
    return container, stream


def check_frame_size(width: int, height: int) -> None:
    if width * height > MAX_FRAME_PIXELS or max(width, height) > MAX_SIDE_PIXELS:
        raise TooLargeError(f"the video is {width}x{height}; the limit is 8K")


def _open(source: Path | IO[bytes] | str) -> InputContainer:
    options, timeout = FILE_OPTIONS, None
    problem = "the file is not a video in a known format, or is cut short before its index"
    if isinstance(source, str):
        options = RTSP_OPTIONS if source.startswith("rtsp") else HTTP_OPTIONS
        timeout = STREAM_TIMEOUT_SECONDS
    elif isinstance(source, Path):
        options, source = options | {"protocol_whitelist": "file"}, str(source.absolute())
    try:
        return av.open(source, "r", options=options, timeout=timeout)
    except av.FFmpegError as error:
        if timeout:
            cause = "it does not answer" if isinstance(error, av.ExitError) else error.strerror
            problem = f"the stream cannot be opened: {cause}"
    # Raised outside `except`, so that FFmpeg's error, which holds the password, is not chained.
    raise InvalidInputError(problem)


def _is_cover_art(stream: av.VideoStream) -> bool:
    return bool(stream.disposition & av.stream.Disposition.attached_pic)
