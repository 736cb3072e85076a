"""S3 and the servers that speak its protocol. s3fs keeps the client; the requests are chosen here."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext, suppress
from typing import Any, ClassVar

from fsspec.callbacks import DEFAULT_CALLBACK

from sdl.engines.transfers import in_parallel
from sdl.errors import SdlError, TransientError
from sdl.storage.location import StorageError
from sdl.storage.stores.base import CHUNK_BYTES, FOLDER_MARKER, Entry, Found, ObjectStore, folder_entry
from sdl.storage.stores.s3_client import Client, Refused

COPY_PART_BYTES = 128 << 20
_MOST_PARTS = 10_000
_MOST_DELETES = 1000
_CHUNKS_IN_MEMORY = threading.Semaphore(6)


def _key(path: str) -> str:
    return path.partition("/")[2]


def _file_entry(path: str, size: int, described: Mapping[str, Any]) -> Entry:
    # Some servers list fractions of a second, which the answer about one file lacks.
    modified, tag = described["LastModified"].timestamp() // 1, described["ETag"].strip('"')
    return {"name": path, "type": "file", "size": size, "mtime": modified, "tag": tag}


class Store(ObjectStore):
    variables: ClassVar[tuple[str, ...]] = ("AWS_",)

    def _connect(self) -> Client:
        return Client(self.bucket, self.options)

    def _call(self, operation: str, path: str, **parameters: Any) -> Any:
        return self.backend.call(operation, self.unstrip_protocol(path), parameters)

    @property
    def _encryption(self) -> dict[str, str]:
        names = {"encryption": "ServerSideEncryption", "kms_key_id": "SSEKMSKeyId"}
        given = {name: self.options[option] for option, name in names.items() if option in self.options}
        return given and {"ServerSideEncryption": "aws:kms", **given}

    def clock(self) -> float:
        return float(self.backend.clock())

    def delta_uri(self, path: str) -> str:
        return f"s3://{path}"

    def delta_options(self) -> dict[str, str]:
        names = {"ServerSideEncryption": "aws_server_side_encryption", "SSEKMSKeyId": "aws_sse_kms_key_id"}
        return {**self.backend.delta_options(), **{names[k]: value for k, value in self._encryption.items()}}

    def check(self, path: str) -> None:
        self.entries(path, first=True)

    def entries(self, path: str, deep: bool = False, first: bool = False) -> list[Entry]:
        query: dict[str, Any] = {"Prefix": _key(f"{path}/")}
        query |= {"MaxKeys": 1} if first else {} if deep else {"Delimiter": "/"}
        found = []
        while True:
            page = self._call("list_objects_v2", path, **query)
            found += [folder_entry(f"{self.bucket}/{e['Prefix']}") for e in page.get("CommonPrefixes", ())]
            for item in page.get("Contents", ()):
                name = f"{self.bucket}/{item['Key']}"
                if not name.endswith("/"):
                    found.append(_file_entry(name, item["Size"], item))
                elif first or name != f"{path}/":
                    found.append(folder_entry(name))
            if not page.get("IsTruncated") or (first and found):
                return found
            query["ContinuationToken"] = page["NextContinuationToken"]

    def head(self, path: str) -> Entry | None:
        with suppress(FileNotFoundError):
            if _key(path):
                answer = self._call("head_object", path, Key=_key(path))
                return _file_entry(path, answer["ContentLength"], answer)
        return None

    def cat_file(
        self, path: str, start: int | None = None, end: int | None = None, tag: str = "", **_: object
    ) -> bytes:
        path = self.path_of(path)
        if end is not None and end <= (start or 0):
            return b""
        query = {"IfMatch": f'"{tag}"'} if tag else {}
        query |= {"Range": f"bytes={start or 0}-{end - 1 if end else ''}"} if start or end else {}
        try:
            content: bytes = self._call("get_object", path, Key=_key(path), **query)["Body"]
        except Refused as error:
            raise self.replaced(path) from error
        return content

    def fetch(self, path: str) -> Found | None:
        with suppress(FileNotFoundError):
            answer = self._call("get_object", path, Key=_key(path))
            return Found(answer["Body"], answer["ETag"].strip('"'), answer["LastModified"].timestamp())
        return None

    def _put(self, path: str, content: bytes, **condition: str) -> str:
        answer = self._call("put_object", path, Key=_key(path), Body=content, **condition, **self._encryption)
        return str(answer["ETag"]).strip('"')

    def put_if(self, path: str, content: bytes, tag: str | None) -> str | None:
        with suppress(Refused, FileNotFoundError):
            return self._put(path, content, **({"IfMatch": f'"{tag}"'} if tag else {"IfNoneMatch": "*"}))
        return None

    def pipe_file(self, path: str, value: bytes, **_: object) -> None:
        self._put(self.path_of(path), value)

    def put_file(self, lpath: str, rpath: str, callback: Any = DEFAULT_CALLBACK, **_: object) -> None:
        path, size = self.path_of(rpath), os.path.getsize(lpath)

        def send(start: int, end: int, **part: Any) -> Any:
            with _CHUNKS_IN_MEMORY if size > CHUNK_BYTES // 8 else nullcontext(), open(lpath, "rb") as file:
                callback.relative_update(end - start)
                file.seek(start)
                content = file.read(end - start)
                return (
                    self._call("upload_part", path, Body=content, **part)
                    if part
                    else self._put(path, content)
                )

        if size <= CHUNK_BYTES:
            send(0, size)
        else:
            self._in_parts(path, size, CHUNK_BYTES, send)

    def copy_file(self, source: str, target: str, size: int | None = None) -> None:
        size = self.info(source)["size"] if size is None else size
        origin = {"CopySource": {"Bucket": self.bucket, "Key": _key(source)}}

        def copy(start: int, end: int, **part: Any) -> Any:
            span = f"bytes={start}-{end - 1}"
            return self._call("upload_part_copy", source, CopySourceRange=span, **origin, **part)[
                "CopyPartResult"
            ]

        if size <= COPY_PART_BYTES:
            self._call("copy_object", source, Key=_key(target), **origin, **self._encryption)
        else:
            self.abort_uploads(target)  # Those of a writer that died at this copy.
            self._in_parts(target, size, COPY_PART_BYTES, copy)

    def _in_parts(self, path: str, size: int, part_bytes: int, send: Callable[..., Any]) -> None:
        part_bytes = max(part_bytes, size // _MOST_PARTS + 1)
        begun = self._call("create_multipart_upload", path, Key=_key(path), **self._encryption)
        upload = {"Key": _key(path), "UploadId": begun["UploadId"]}

        def part(start: int) -> dict[str, Any]:
            number = {"PartNumber": start // part_bytes + 1}
            return {"ETag": send(start, min(start + part_bytes, size), **upload, **number)["ETag"], **number}

        try:
            parts = in_parallel(part, range(0, size, part_bytes))
            self._call("complete_multipart_upload", path, MultipartUpload={"Parts": parts}, **upload)
        except BaseException:
            with suppress(SdlError, OSError):
                self._call("abort_multipart_upload", path, **upload)
            raise

    def abort_uploads(self, prefix: str) -> None:
        # A login without these rights leaves the parts to the bucket's lifecycle rule.
        with suppress(StorageError, FileNotFoundError):
            for found in self._call("list_multipart_uploads", prefix, Prefix=_key(prefix)).get("Uploads", ()):
                self._call("abort_multipart_upload", prefix, Key=found["Key"], UploadId=found["UploadId"])

    def rm_file(self, path: str) -> None:
        self._call("delete_object", path, Key=_key(self.path_of(path)))

    def delete_if(self, path: str, tag: str) -> None:
        with suppress(Refused, FileNotFoundError):
            self._call("delete_object", path, Key=_key(path), IfMatch=f'"{tag}"')

    def delete_all(self, paths: Iterable[str]) -> None:
        keys = [{"Key": _key(path)} for path in paths]
        for start in range(0, len(keys), _MOST_DELETES):
            batch = {"Objects": keys[start : start + _MOST_DELETES], "Quiet": True}
            for failure in self._call("delete_objects", self.bucket, Delete=batch).get("Errors", ()):
                kind = TransientError if failure["Code"] in ("SlowDown", "InternalError") else StorageError
                name = self.unstrip_protocol(f"{self.bucket}/{failure['Key']}")
                raise kind(f"cannot delete {name}: {failure['Code']}")

    def release_folders(self, paths: Iterable[str]) -> None:
        """Hadoop marks a folder with a key that ends in a slash."""
        self.delete_all(f"{path}/{marker}" for path in paths for marker in (FOLDER_MARKER, ""))
