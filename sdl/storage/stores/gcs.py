"""Google Cloud Storage, through gcsfs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

from sdl.config.extras import needing_extra
from sdl.storage.stores.base import ObjectStore

with needing_extra("gcs"):
    import gcsfs.core
    import gcsfs.retry


class Store(ObjectStore):
    variables: ClassVar[tuple[str, ...]] = ("GOOGLE_", "GCSFS_")
    tag_key: ClassVar[str] = "generation"

    def backend_options(self) -> Mapping[str, Any]:
        # Left to itself, the backend goes on anonymously when it finds no login.
        token = "anon" if self.options.get("anonymous") == "true" else "google_default"
        project = {"project": self.options["project"]} if "project" in self.options else {}
        return {"token": self.options.get("key_file", token), **project}

    def _connect(self) -> Any:
        return gcsfs.core.GCSFileSystem(
            **self.backend_options(), use_listings_cache=False, skip_instance_cache=True
        )

    def delta_options(self) -> dict[str, str]:
        if "key_file" in self.options:
            return {"google_service_account": self.options["key_file"]}
        return {"google_skip_signature": "true"} if self.options.get("anonymous") == "true" else {}

    def delta_uri(self, path: str) -> str:
        return f"gs://{path}"

    def _is_transient(self, error: Exception) -> bool:
        return isinstance(error, gcsfs.retry.RETRIABLE_EXCEPTIONS) or super()._is_transient(error)

    def put_if(self, path: str, content: bytes, tag: str | None) -> str | None:
        with self._asking("write", path) as backend:
            try:
                backend.pipe_file(path, content, if_generation_match=int(tag or 0))
            except (FileExistsError, gcsfs.retry.GenerationMismatchError):
                return None
        found = self.fetch(path)
        return found.tag if found and found.content == content else None
