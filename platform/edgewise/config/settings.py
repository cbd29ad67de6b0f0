"""Settings from `EDGEWISE_*` environment variables, which override `edgewise.toml` in the working directory."""

import tomllib
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path, user_data_path
from pydantic import BaseModel, ConfigDict, DirectoryPath, Field, ValidationError, field_validator
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
    TomlConfigSettingsSource,
)

from edgewise.errors import InvalidInput, format_validation_error

NOT_RUNNING_MESSAGE = (
    "Edgewise is not running. Start it with `edgewise up --detach`, or set EDGEWISE_* to a running server."
)


class ExternalConnection(BaseModel):
    """The address and credentials of an external Neo4j server, used as a data source and for write-back."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    uri: str
    user: str = "neo4j"
    password: str | None = Field(default=None, repr=False)
    database: str | None = None


class Settings(BaseSettings):
    """Process settings. The field `name` corresponds to the environment variable `EDGEWISE_NAME`."""

    model_config = SettingsConfigDict(
        env_prefix="EDGEWISE_",
        env_ignore_empty=True,
        env_nested_delimiter="__",
        toml_file="edgewise.toml",
        frozen=True,
    )

    home: Path = Field(default_factory=lambda: user_data_path("edgewise"))
    cache: Path = Field(default_factory=lambda: user_cache_path("edgewise"))
    url: str | None = None
    api_key: str | None = Field(default=None, repr=False)
    neo4j_uri: str | None = None
    neo4j_user: str = "neo4j"
    neo4j_password: str | None = Field(default=None, repr=False)
    neo4j_database: str = "neo4j"
    broker_url: str | None = Field(default=None, repr=False)
    #: Seconds that Neo4j, the broker or a client may be unresponsive before a call fails.
    timeout_seconds: float = Field(default=10, ge=1, le=3600)
    neo4j_data_directory: DirectoryPath | None = None
    disk_reserve_mb: int | None = Field(default=None, ge=0)
    maven_repository: str | None = None
    movielens_url: str = "https://files.grouplens.org/datasets/movielens/ml-latest-small.zip"
    connections: dict[str, ExternalConnection] = Field(default_factory=dict)

    @field_validator("connections", mode="before")
    @classmethod
    def _merge_connections(cls, connections: Any) -> Any:
        """Merge TOML tables with environment variables, whose connection names are lowercased."""
        if not isinstance(connections, dict):
            return connections
        if not all(isinstance(fields, dict) for fields in connections.values()):
            return connections
        merged_connections: dict[str, dict[str, Any]] = {}
        for name, fields in connections.items():
            merged_connections.setdefault(_normalize_connection_name(name), {}).update(fields)
        return merged_connections

    def get_connection(self, name: str) -> ExternalConnection:
        """Return an external connection by name, ignoring case and treating `-` as `_`.

        Raises:
            InvalidInput: No such connection is configured.
        """
        key = _normalize_connection_name(name)
        if key not in self.connections:
            raise InvalidInput(
                f"There is no connection named {name!r}. Add [connections.{name}] with its uri, user and "
                "password to edgewise.toml, or set "
                f"EDGEWISE_CONNECTIONS__{key.upper()}__URI, __USER and __PASSWORD. "
                "Then restart the workers."
            )
        return self.connections[key]

    @field_validator("home", "cache")
    @classmethod
    def _resolve_path(cls, path: Path) -> Path:
        return path.expanduser().resolve()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """Return the setting sources in order of precedence."""
        return init_settings, env_settings, TomlConfigSettingsSource(settings_cls)


def _normalize_connection_name(name: str) -> str:
    return name.lower().replace("-", "_")


def load_settings() -> Settings:
    """Load the user's settings. `home.load_connection_settings` also adds those of a running embedded stack.

    Raises:
        InvalidInput: `edgewise.toml` or an environment variable is invalid.
    """
    try:
        return Settings()
    except tomllib.TOMLDecodeError as error:
        raise InvalidInput(f"edgewise.toml is not valid TOML: {error}") from None
    except SettingsError as error:
        raise InvalidInput(f"Invalid setting in EDGEWISE_*: {error}") from None
    except ValidationError as error:
        raise InvalidInput(
            f"Invalid setting in edgewise.toml or EDGEWISE_*: {format_validation_error(error)}"
        ) from None
