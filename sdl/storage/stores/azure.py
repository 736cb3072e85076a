"""Azure Blob Storage and Data Lake Storage, through adlfs."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any, ClassVar

from fsspec.asyn import sync

from sdl.config.extras import needing_extra
from sdl.errors import TransientError
from sdl.storage.stores.base import ObjectStore, status_of

with needing_extra("azure"):
    import adlfs
    from azure.core import MatchConditions
    from azure.core.exceptions import ServiceRequestError, ServiceResponseError

_LOGIN = ("account_key", "sas_token", "tenant_id", "client_id", "client_secret")


class Store(ObjectStore):
    variables: ClassVar[tuple[str, ...]] = ("AZURE_",)

    def _login(self) -> dict[str, str]:
        login = {name: self.options[name] for name in _LOGIN if name in self.options}
        account = self.authority.partition("@")[2].partition(".")[0] or self.options.get("account_name")
        return login | ({"account_name": account} if account else {})

    def backend_options(self) -> Mapping[str, Any]:
        # Both kinds of account answer on the blob service, which is the one that adlfs speaks to.
        host = self.authority.partition("@")[2].replace(".dfs.", ".blob.")
        return {
            **self._login(),
            **({"account_host": host} if "." in host else {}),
            **({"anon": True} if self.options.get("anonymous") == "true" else {}),
        }

    def _connect(self) -> Any:
        return adlfs.AzureBlobFileSystem(
            **self.backend_options(), use_listings_cache=False, skip_instance_cache=True
        )

    def delta_options(self) -> dict[str, str]:
        anonymous = {"azure_skip_signature": "true"} if self.options.get("anonymous") == "true" else {}
        return {f"azure_storage_{name}": value for name, value in self._login().items()} | anonymous

    def delta_uri(self, path: str) -> str:
        return f"az://{path}"

    def _is_transient(self, error: Exception) -> bool:
        return isinstance(error, ServiceRequestError | ServiceResponseError) or super()._is_transient(error)

    def copy_file(self, source: str, target: str, size: int | None = None) -> None:
        """The service may answer before it has copied, and the source is deleted next."""
        super().copy_file(source, target)
        with self._asking("copy", source) as backend:
            blob = backend.service_client.get_blob_client(self.bucket, target.partition("/")[2])
            while (status := sync(backend.loop, blob.get_blob_properties).copy.status) == "pending":
                time.sleep(0.5)
        if status != "success":
            raise TransientError(f"the copy to {self.unstrip_protocol(target)} ended as {status}")

    def put_if(self, path: str, content: bytes, tag: str | None) -> str | None:
        unchanged = {"etag": f'"{tag}"', "match_condition": MatchConditions.IfNotModified}
        with self._asking("write", path) as backend:
            try:
                answer = backend.pipe_file(path, content, **(unchanged if tag else {"mode": "create"}))
            except Exception as error:
                if isinstance(error, FileExistsError) or status_of(error) in (404, 409, 412):
                    return None
                raise
        return str(answer["etag"]).strip('"')
