"""Which server a URI's store is on and how to log in: from a connection, or from Hadoop's options."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from sdl.errors import SdlError

STORES = {
    **dict.fromkeys(("s3", "s3a", "s3n"), "s3"),
    **dict.fromkeys(("abfs", "abfss", "wasb", "wasbs", "az"), "azure"),
    **dict.fromkeys(("gs", "gcs"), "gcs"),
}
"""By scheme. Each has a module in `stores`, and an extra."""

_LOGIN = {
    *("access_key_id", "secret_access_key", "session_token", "profile", "anonymous"),
    *("account_key", "sas_token", "tenant_id", "client_id", "client_secret", "key_file"),
}
_S3A = {
    "access.key": "access_key_id",
    "secret.key": "secret_access_key",
    "session.token": "session_token",
    "endpoint": "endpoint",
    "endpoint.region": "region",
    "path.style.access": "path_style",
    "connection.ssl.enabled": "ssl",
    "aws.credentials.provider": "provider",
    "server-side-encryption-algorithm": "encryption",
    "server-side-encryption.key": "kms_key_id",
    "encryption.algorithm": "encryption",
    "encryption.key": "kms_key_id",
}
_S3N = {"awsAccessKeyId": "access_key_id", "awsSecretAccessKey": "secret_access_key"}
_AZURE = {
    "account.key": "account_key",
    "sas.fixed.token": "sas_token",
    "account.oauth2.client.id": "client_id",
    "account.oauth2.client.secret": "client_secret",
    "account.oauth2.client.endpoint": "token_url",
    "account.oauth2.msi.tenant": "tenant_id",
}
_GOOGLE = {"project.id": "project", "auth.service.account.json.keyfile": "key_file"}
_ENCRYPTIONS = {"AES256": "AES256", "SSE-S3": "AES256", "SSE-KMS": "aws:kms", "DSSE-KMS": "aws:kms:dsse"}
_SPARK_PREFIX = "spark.hadoop."

Options = dict[str, str]


class Access(NamedTuple):
    """What is not given here is left to the backend, which looks in its standard environment."""

    hadoop: tuple[tuple[str, str], ...] = ()
    given: tuple[tuple[str, str], ...] = ()
    """A connection's own options, which win."""

    @classmethod
    def from_spark(cls, options: Mapping[str, str]) -> "Access":
        pairs = ((str(key).removeprefix(_SPARK_PREFIX), str(value)) for key, value in options.items())
        return cls(tuple(pair for pair in pairs if pair[0].startswith(("fs.", "google.cloud."))))

    def options(self, store: str, authority: str) -> Options:
        """`authority` is a bucket, or `container@host`."""
        hadoop, options = dict(self.hadoop), Options()
        layers = [
            {name: hadoop[key] for part, name in names.items() if hadoop.get(key := before + part + after)}
            for before, names, after in _hadoop_keys(store, authority)
        ]
        for layer in (*map(_translated, layers), dict(self.given)):
            # A login is replaced as a whole, except that Azure's parts are often given at several levels.
            if layer.keys() & _LOGIN and (store != "azure" or layer == dict(self.given)):
                options = {name: value for name, value in options.items() if name not in _LOGIN}
            options |= layer
        scheme = "http" if options.pop("ssl", "").lower() == "false" else "https"
        if "://" not in options.get("endpoint", "://"):
            options["endpoint"] = f"{scheme}://{options['endpoint']}"
        return options


STANDARD_ACCESS = Access()


def _hadoop_keys(store: str, authority: str) -> list[tuple[str, Mapping[str, str], str]]:
    """From the general to the particular: what comes before and after each key."""
    if store == "s3":
        older = [("fs.s3.", _S3N, ""), ("fs.s3n.", _S3N, "")]
        return [*older, ("fs.s3a.", _S3A, ""), (f"fs.s3a.bucket.{authority}.", _S3A, "")]
    if store == "azure":
        container, _, host = authority.partition("@")
        per_container = ("fs.azure.sas.", {container: "sas_token"}, f".{host}")
        return [("fs.azure.", _AZURE, ""), ("fs.azure.", _AZURE, f".{host}"), per_container]
    return [("google.cloud.", _GOOGLE, ""), ("fs.gs.", _GOOGLE, "")]


def _translated(layer: Options) -> Options:
    if layer.pop("provider", "").endswith("AnonymousAWSCredentialsProvider") and not layer.keys() & _LOGIN:
        layer["anonymous"] = "true"
    if tenant := re.match(r"https://[^/]+/([^/]+)/oauth2", layer.pop("token_url", "")):
        layer["tenant_id"] = tenant[1]
    if "encryption" in layer:
        layer["encryption"] = _ENCRYPTIONS.get(layer["encryption"], layer["encryption"])
    return layer


def hadoop_problem(key: str, value: str) -> SdlError | None:
    """For an option that would be dangerous to ignore."""
    if re.fullmatch(r"(spark\.hadoop\.)?fs\.s3a\..*", key) and value:
        if re.search(r"encryption[-.]algorithm$", key) and value not in _ENCRYPTIONS:
            hint = f"it supports {', '.join(_ENCRYPTIONS)}"
            return SdlError(f"sdl does not support the encryption {value}", hint=hint)
        if key.endswith("assumed.role.arn"):
            hint = "set role_arn in an AWS profile, and name that in AWS_PROFILE or storageOptions.profile"
            return SdlError(f"sdl does not support {key}", hint=hint)
    return None
