"""Requests to one S3 bucket: the login, retries, and what each failure means."""

from __future__ import annotations

import asyncio
import errno
import os
import re
import time
from collections.abc import Mapping
from concurrent import futures
from email.utils import parsedate_to_datetime
from typing import Any

import tenacity

from sdl.cancellation import is_cancelled
from sdl.config import masking
from sdl.config.extras import needing_extra
from sdl.errors import SdlError, TransientError
from sdl.logs import log
from sdl.storage.location import StorageError
from sdl.storage.stores.base import is_busy

with needing_extra("s3"):
    import s3fs  # isort: skip
    import aiohttp
    from botocore import exceptions

_RETRYING = tenacity.Retrying(
    retry=tenacity.retry_if_exception_type(TransientError),
    stop=tenacity.stop_after_attempt(4) | tenacity.stop_after_delay(10),
    wait=tenacity.wait_random_exponential(multiplier=0.2, exp_base=3, min=0.05),
    reraise=True,
)
_CONFIG = {
    "connect_timeout": 3,
    "read_timeout": 30,
    "max_pool_connections": 64,
    "retries": {"total_max_attempts": 1},
    # Many servers other than Amazon's refuse the newer checksums.
    "request_checksum_calculation": "when_required",
    "response_checksum_validation": "when_required",
}
_QUICK_SECONDS = 1
_BAD_LOGIN = {"InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken"}
_BUSY = {"RequestTimeout", "ConditionalRequestConflict", "OperationAborted", "Throttling", "NoSuchUpload"}
_LOST = (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError)
_LOGIN_HINT = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or a connection's storageOptions"


class Refused(StorageError):
    """A request's condition did not hold."""


class Client:
    def __init__(self, bucket: str, options: Mapping[str, str]) -> None:
        self._bucket, self._options = bucket, options
        self._endpoint = options.get("endpoint", "S3")
        self._clock_offset = 0.0
        self._region: str | None = None
        style = {"s3": {"addressing_style": "path"}} if self._is_on("path_style") else {}
        self._filesystem = s3fs.S3FileSystem(
            anon=self._is_on("anonymous"),
            endpoint_url=options.get("endpoint"),
            key=options.get("access_key_id"),
            secret=options.get("secret_access_key"),
            token=options.get("session_token"),
            profile=options.get("profile"),
            client_kwargs={"region_name": options.get("region") or os.environ.get("AWS_REGION")},
            config_kwargs={**_CONFIG, **style},
            skip_instance_cache=True,
        )

    def _is_on(self, option: str) -> bool:
        return self._options.get(option, "").lower() == "true"

    def clock(self) -> float:
        return time.time() + self._clock_offset

    def call(self, operation: str, name: str, parameters: Mapping[str, Any]) -> Any:
        """A body in the answer is read whole. `name` is for messages."""
        log.debug("S3 %s %s", operation, name)
        return _RETRYING.copy()(self._run, name, operation, self._request, operation, parameters)

    def _run(self, name: str, operation: str, coroutine: Any, *arguments: object) -> Any:
        request = asyncio.run_coroutine_threadsafe(coroutine(*arguments), self._filesystem.loop)
        try:
            # After a cancel, quick requests still go through, so that a writer can tidy up.
            while not futures.wait([request], timeout=_QUICK_SECONDS).done:
                if is_cancelled():
                    raise SdlError("interrupted")
            return request.result()
        except exceptions.ClientError as error:
            raise self._refusal(error.response, operation, name) from error
        except (exceptions.BotoCoreError, aiohttp.ClientError, OSError, ValueError) as error:
            raise self._failure(error, name) from error
        finally:
            request.cancel()

    async def _request(self, operation: str, parameters: Mapping[str, Any]) -> Any:
        client = await self._filesystem.set_session()
        self._endpoint = client.meta.endpoint_url
        answer = await getattr(client, operation)(Bucket=self._bucket, **parameters)
        if body := answer.get("Body"):
            async with body:
                answer["Body"] = await body.read()
        headers = answer["ResponseMetadata"]["HTTPHeaders"]
        self._region = headers.get("x-amz-bucket-region", self._region)
        if "date" in headers:
            self._clock_offset = parsedate_to_datetime(headers["date"]).timestamp() - time.time()
        return answer

    def _refusal(self, answer: Mapping[str, Any], operation: str, name: str) -> Exception:
        code, status = answer["Error"].get("Code"), answer["ResponseMetadata"].get("HTTPStatusCode")
        if is_busy(status) or code in _BUSY:
            return TransientError(f"{self._endpoint} could not serve {name} for now: {code}")
        if code == "NoSuchBucket":
            message = f'{self._endpoint} has no bucket "{self._bucket}"'
            return StorageError(message, hint="correct its name or the endpoint, or create it")
        if status == 404:
            return FileNotFoundError(errno.ENOENT, "no such file", name)
        if status == 412:
            return Refused(f"{name} has changed")
        if code in _BAD_LOGIN:
            return StorageError(f"{self._endpoint} refused the login: {code}", hint=_LOGIN_HINT)
        if status == 403:
            message = f"{self._endpoint} denied {operation} for {name}: {code}"
            return StorageError(message, hint="check the login, and its rights in the bucket")
        cause = f"{code}: {answer['Error'].get('Message')}"
        return StorageError(f"{self._endpoint} refused {operation} for {name}: {cause}")

    def _failure(self, error: Exception, name: str) -> SdlError:
        if isinstance(error, exceptions.NoCredentialsError | exceptions.PartialCredentialsError):
            return StorageError(f"there is no login for {name}: {error}", hint=_LOGIN_HINT)
        if isinstance(error, exceptions.SSLError):
            hint = "check http:// or https:// in the endpoint; AWS_CA_BUNDLE names a certificate of your own"
            return StorageError(
                f"no secure connection to {self._endpoint}: {error.kwargs['error']}", hint=hint
            )
        if isinstance(error, exceptions.EndpointConnectionError | exceptions.ConnectTimeoutError):
            return TransientError(
                f"cannot reach {self._endpoint}", hint="check the endpoint, and that it is up"
            )
        if isinstance(error, (*_LOST, aiohttp.ClientError, ConnectionError, TimeoutError)):
            return TransientError(f"the connection to {self._endpoint} was lost at {name}")
        return StorageError(f"cannot open {name}: {' '.join(str(error).split())[:200]}")

    def delta_options(self) -> dict[str, str]:
        """Whatever this client has found, since the library knows neither profiles nor redirects."""
        options: dict[str, str] = self._run(f"s3://{self._bucket}", "login", self._resolved)
        return options

    async def _resolved(self) -> dict[str, str]:
        client = await self._filesystem.set_session()
        options = {"conditional_put": "etag", "max_retries": "3", "connect_timeout": "3s"}
        region = self._region or client.meta.region_name
        options["aws_region"] = "us-east-1" if region in (None, "aws-global") else region
        endpoint = client.meta.endpoint_url
        if not re.fullmatch(r"https://s3(\.[\w-]+)?\.amazonaws\.com", endpoint):
            options |= {"aws_endpoint_url": endpoint, "allow_http": str(endpoint.startswith("http:")).lower()}
        if self._is_on("anonymous"):
            return {**options, "aws_skip_signature": "true"}
        credentials = client._request_signer._credentials
        if credentials is None:
            raise exceptions.NoCredentialsError()
        login = await credentials.get_frozen_credentials()
        secrets = {"aws_secret_access_key": login.secret_key, "aws_session_token": login.token}
        for name, value in secrets.items():
            if value:
                masking.remember(value)
                options[name] = value
        if os.environ.get("AWS_SESSION_TOKEN"):  # The library would add it to another login.
            options.setdefault("aws_session_token", "")
        return {**options, "aws_access_key_id": login.access_key}
