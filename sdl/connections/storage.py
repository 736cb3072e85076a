"""How a connection reaches an object store."""

from collections.abc import Iterator

from msgspec.structs import asdict

from sdl.config.model import ConfigObject, Text
from sdl.errors import SdlError


class StorageOptions(ConfigObject, frozen=True, kw_only=True):
    """The server and login of an object store. They win over `global.sparkOptions` and the environment."""

    endpoint: Text | None = None
    """S3: the URL of a server other than Amazon's."""
    region: str | None = None
    """S3: the bucket's region."""
    path_style: bool | None = None
    """S3: whether the bucket goes in the URL's path, even where it could go in the host's name."""
    access_key_id: Text | None = None
    """S3: goes with `secretAccessKey`."""
    secret_access_key: Text | None = None
    """S3: best given as a secret reference."""
    session_token: Text | None = None
    """S3: for temporary credentials."""
    profile: str | None = None
    """S3: a profile in the AWS config files."""
    kms_key_id: str | None = None
    """S3: the KMS key that encrypts what is written."""
    anonymous: bool | None = None
    """Reads public data without a login."""
    account_name: str | None = None
    """Azure: the account, where the URI names none."""
    account_key: Text | None = None
    """Azure: the account's key."""
    sas_token: Text | None = None
    """Azure: a shared access signature."""
    tenant_id: str | None = None
    """Azure: the tenant of a service principal."""
    client_id: Text | None = None
    """Azure: a service principal."""
    client_secret: Text | None = None
    """Azure: its secret."""
    project: str | None = None
    """Google: the project."""
    key_file: str | None = None
    """Google: the JSON key file of a service account."""

    def problems(self) -> Iterator[SdlError]:
        if given := self.access_key_id or self.secret_access_key:
            if not (self.access_key_id and self.secret_access_key):
                yield SdlError("accessKeyId and secretAccessKey go together", given.span, "give both")

    @property
    def given(self) -> tuple[tuple[str, str], ...]:
        values = asdict(self).items()
        return tuple(
            (name, str(value).lower() if isinstance(value, bool) else str(value))
            for name, value in values
            if isinstance(value, str | bool)
        )
