"""Every setting. Each is read from the STILLWATCH_ variable of the same name."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, FilePath, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from stillwatch.errors import InvalidInputError
from stillwatch.limits import MAX_FALSE_ALARM_RATE
from stillwatch.recognizers.decision import DEFAULT_FALSE_ALARM_RATE
from stillwatch.validation.hosts import is_loopback
from stillwatch.vision.detectors.detector import DetectorName
from stillwatch.vision.models import Models, Precision

Folder = Annotated[Path, AfterValidator(Path.expanduser)]


class Settings(BaseSettings):
    """docs/reference/settings.md says what each one does."""

    model_config = SettingsConfigDict(
        env_prefix="STILLWATCH_", env_ignore_empty=True, frozen=True, validate_default=True
    )

    home: Folder = Path("~/.local/share/stillwatch")
    models: Folder = Path("~/.cache/stillwatch/models")
    precision: Precision = "auto"

    recognizer: str = "deep"
    recognizer_options: dict[str, Any] = Field(default_factory=dict)
    detector: DetectorName = "yunet"
    smallest_face: int = Field(default=0, ge=0, le=2000)
    false_alarm_rate: float = Field(default=DEFAULT_FALSE_ALARM_RATE, gt=0, le=MAX_FALSE_ALARM_RATE)
    daily_false_alerts: float = Field(default=10, gt=0)
    visit_gap_seconds: float = Field(default=10, ge=0)
    review_window_seconds: float = Field(default=300, ge=0)

    erase_after_days: float = Field(default=7, ge=0)
    alert_days: float = Field(default=30, gt=0)
    calibration_days: float = Field(default=7, gt=0)
    audit_days: float = Field(default=365, gt=0)

    database_url: SecretStr | None = None
    nats_url: SecretStr | None = None
    shard: str = Field(default="0/1", pattern=r"^\d+/[1-9]\d*$")
    channels: str = ""
    delivery: Literal["on", "off", "only"] = "on"
    host: str = "127.0.0.1"
    grpc_port: int = Field(default=50051, ge=0, le=65535)
    http_port: int = Field(default=8080, ge=0, le=65535)
    metrics_port: int | None = Field(default=None, ge=0, le=65535)
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    tls_proxy: bool = False
    internal_token: Annotated[SecretStr, Field(min_length=16)] | None = None
    requests_per_second: float = Field(default=500, ge=1)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    _private: bool = False

    def for_one_command(self) -> Self:
        """The settings for a whole site in this process, on a socket private to this user."""
        settings = self.model_copy(update={"nats_url": None, "channels": ""})
        settings._private = True
        return settings

    @property
    def private(self) -> bool:
        return self._private

    @property
    def model_files(self) -> Models:
        return Models(self.models, self.precision)

    @property
    def exposed(self) -> bool:
        """Whether other machines can reach this process, directly or through a proxy."""
        return self.tls_proxy or not is_loopback(self.host)


def read_settings() -> Settings:
    """The settings in the environment, with each error named by its variable."""
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"STILLWATCH_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        raise InvalidInputError("; ".join(faults)) from None
    except SettingsError:
        raise InvalidInputError("STILLWATCH_RECOGNIZER_OPTIONS is not a JSON object") from None
