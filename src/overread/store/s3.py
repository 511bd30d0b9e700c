"""Make plain S3 calls with the `minio` client, with retries, and errors that name their cure."""

import io
import mimetypes
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.etree.ElementTree import ParseError

import certifi
import tenacity
import urllib3
from minio import Minio, credentials
from minio.error import MinioException, S3Error
from minio.sse import Sse

from overread.config.s3 import S3Endpoint
from overread.core.errors import NoSpaceError, OverreadError, PassingError, UsageError, one_line
from overread.core.http import connection_pool
from overread.store.blobs import ObjectInfo, atomic_write

# How long a call keeps trying. A server that has never answered is more likely mistyped than down.
PATIENCE_S, FIRST_PATIENCE_S = 180.0, 8.0
# Sending a body counts as connecting. At these values a link needs about 0.1 MB/s.
_CONNECT_S, _SEND_S, _PART_BYTES = 5, 600, 16 * 2**20
_AWS = "https://s3.amazonaws.com"
_ABSENT = ("NoSuchKey", "NoSuchObject")
_LOST_RACE = ("PreconditionFailed", *_ABSENT)
_REFUSED = ("AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken")
_OTHER_REGION = ("PermanentRedirect", "AuthorizationHeaderMalformed")
_FULL = ("XMinioStorageFull", "QuotaExceeded", "XMinioAdminBucketQuotaExceeded")
_PASSING = ("SlowDown", "RequestTimeout", "ConditionalRequestConflict", "OperationAborted")
_Out = TypeVar("_Out")


def split_location(location: str) -> tuple["Bucket", str]:
    """Split an `s3://` address into its bucket and the prefix within it."""
    parts = urlsplit(location)
    endpoint = S3Endpoint(**dict(parse_qsl(parts.query)))
    return Bucket(parts.netloc, endpoint), unquote(parts.path).strip("/")


@dataclass
class _Headers(Sse):
    """Headers that `put_object` sends unchanged. As metadata, a condition would be renamed."""

    values: dict[str, str]

    def headers(self) -> dict[str, str]:
        return self.values


class Bucket:
    def __init__(self, name: str, endpoint: S3Endpoint) -> None:
        self.name = name
        variables = (os.environ.get(name) for name in ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"))
        self.server = (endpoint.url or next(filter(None, variables), _AWS)).rstrip("/")
        self._endpoint = endpoint
        self._clients: dict[tuple[int, bool], Minio] = {}
        self._has_answered = False

    def get(self, key: str) -> tuple[bytes, str] | None:
        """Return the object and its ETag, or None if there is no such object."""

        def call(client: Minio) -> tuple[bytes, str]:
            with client.get_object(self.name, key) as response:
                return response.read(), response.headers["ETag"]

        return self._call(key, call, _ABSENT)

    def download(self, key: str, path: Path) -> bool:
        """Copy an object to a file. Return False if there is no such object."""

        def call(client: Minio) -> bool:
            with client.get_object(self.name, key) as response, atomic_write(path) as file:
                file.writelines(response.stream(2**20))
            return True

        return bool(self._call(key, call, _ABSENT))

    def stamp(self, key: str) -> str | None:
        def call(client: Minio) -> str:
            status = client.stat_object(self.name, key)
            return f"{status.etag}|{status.size}"

        return self._call(key, call, _ABSENT)

    def put(self, key: str, data: bytes, headers: dict[str, str] | None = None) -> bool:
        """Write an object, in parts if it is large. Return False if a header's condition fails."""
        sent = {
            "x-amz-server-side-encryption": self._endpoint.encryption,
            "x-amz-server-side-encryption-aws-kms-key-id": self._endpoint.kms_key_id,
            **(headers or {}),
        }
        # With its type, so that a browser shows the Data Docs.
        kind = mimetypes.guess_type(key)[0] or "application/octet-stream"

        def call(_: Minio) -> bool:
            given = _Headers({name: value for name, value in sent.items() if value})
            stream = io.BytesIO(data)
            self._client(is_upload=True).put_object(
                self.name, key, stream, len(data), kind, sse=given, part_size=_PART_BYTES
            )
            return True

        return bool(self._call(key, call, _LOST_RACE))

    def objects(self, prefix: str) -> list[ObjectInfo]:
        def call(client: Minio) -> list[ObjectInfo]:
            # The client asks for page after page.
            pages: Any = client.list_objects(self.name, prefix, recursive=True)
            return [
                ObjectInfo(
                    listed.object_name, listed.size, listed.last_modified.timestamp(), listed.etag
                )
                for listed in pages
                if not listed.is_dir
            ]

        return sorted(self._call(prefix, call) or [])

    def delete(self, key: str, version: str | None = None) -> None:
        self._call(key, lambda client: client.remove_object(self.name, key, version), _ABSENT)

    def earlier_versions(self, prefix: str) -> list[tuple[str, str]] | None:
        """List each replaced or deleted version by key and id. None means that it is forbidden."""

        def call(client: Minio) -> list[tuple[str, str]]:
            pages: Any = client.list_objects(self.name, prefix, True, include_version=True)
            versions = [
                version
                for version in pages
                if version.is_delete_marker or version.is_latest != "true"
            ]
            # Markers go last, or an object that one hides would come back.
            versions.sort(key=lambda version: version.is_delete_marker)
            return [(version.object_name, version.version_id) for version in versions]

        return self._call(prefix, call, ("AccessDenied", "NotImplemented"))

    def has_version(self, key: str) -> bool:
        status = self._call(key, lambda client: client.stat_object(self.name, key), _ABSENT)
        return bool(status and status.version_id)

    def _call(
        self, key: str, call: Callable[[Minio], _Out], expected: tuple[str, ...] = ()
    ) -> _Out | None:
        """Make a call, with retries. Return None if the server gives an `expected` error code."""
        where = f"s3://{self.name}/{key} at {self.server}"

        def patience() -> float:
            return PATIENCE_S if self._has_answered else FIRST_PATIENCE_S

        first_failure: dict[str, float] = {}

        def is_spent(_: object) -> bool:
            # Counted from the first failure, so that a long transfer gets another try.
            now = time.monotonic()
            return now - first_failure.setdefault("at", now) > patience()

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(ConnectionAbortedError),
            wait=tenacity.wait_exponential(0.1, 10) + tenacity.wait_random(0, 0.1),
            stop=is_spent,
            reraise=True,
        )
        try:
            return retrying(self._try, where, call, expected)
        except ConnectionAbortedError as error:
            raise PassingError(
                f"{where}: no answer in {patience():.0f} s ({error}); check 'endpoint' under"
                " [s3], and that the server is up",
                public=f"{self.server}: no answer in {patience():.0f} s ({error})",
            ) from None
        except OverreadError as error:
            # A scan's key can name a patient.
            error.public = str(error).replace(where, f"s3://{self.name} at {self.server}")
            raise

    def _try(
        self, where: str, call: Callable[[Minio], _Out], expected: tuple[str, ...]
    ) -> _Out | None:
        """Make a call once. Raise ConnectionAbortedError if another try may do better."""
        try:
            result = call(self._client())
            self._has_answered = True
            return result
        except S3Error as error:
            self._has_answered = True
            if error.code in expected:
                return None
            cause = str(error.code)
            if cause in _FULL or (error.response.status < 500 and cause not in _PASSING):
                raise _refusal(where, cause, error.message or "") from None
        except urllib3.exceptions.SSLError as error:
            if "CERTIFICATE" in str(error) or "WRONG_VERSION" in str(error):
                raise UsageError(
                    f"{where}: TLS failed ({one_line(error)[:90]}); check http or https in"
                    " 'endpoint', and give a private CA in 'ca_bundle' or AWS_CA_BUNDLE"
                ) from None
            cause = "the TLS connection broke"
        except (urllib3.exceptions.HTTPError, MinioException, ParseError) as error:
            # Only the kind: a message can hold a request, with its signature.
            cause = type(error).__name__
        raise ConnectionAbortedError(cause)

    def _client(self, *, is_upload: bool = False) -> Minio:
        """Return this process's client, since a fork must not share its parent's connections."""
        if (cache_key := (os.getpid(), is_upload)) not in self._clients:
            # The variable wins, since the file lies elsewhere in a pod than beside the config.
            ca_bundle = os.environ.get("AWS_CA_BUNDLE") or self._endpoint.ca_bundle
            if ca_bundle and not Path(ca_bundle).is_file():
                raise UsageError(f"{ca_bundle}: there is no such CA bundle; give a PEM file")
            http = connection_pool(
                self.server,
                timeout=urllib3.Timeout(connect=_SEND_S if is_upload else _CONNECT_S, read=60),
                maxsize=16,
                retries=False,
                ca_certs=ca_bundle or os.environ.get("SSL_CERT_FILE") or certifi.where(),
            )
            self._clients[cache_key] = self._in_its_region(http)
        return self._clients[cache_key]

    def _in_its_region(self, http: urllib3.PoolManager) -> Minio:
        server, login = urlsplit(self.server), AwsCredentials()

        def client(region: str | None) -> Minio:
            try:
                return Minio(
                    server.netloc + server.path,
                    secure=server.scheme != "http",
                    region=region,
                    http_client=http,
                    credentials=login,
                )
            except ValueError as error:
                raise UsageError(f"{self.server}: {error}; give http(s)://HOST:PORT") from None

        variables = (os.environ.get(name) for name in ("AWS_REGION", "AWS_DEFAULT_REGION"))
        configured = client(self._endpoint.region or next(filter(None, variables), None))
        try:
            # To sign anything, a client that has no region calls GetBucketLocation.
            configured.presigned_get_object(self.name, "any")
        except S3Error as error:
            if error.code != "AccessDenied":
                raise
            # Many policies leave that right out. The region is in this reply, even in a refusal.
            reply = http.request("HEAD", f"{self.server}/{self.name}", redirect=False)
            return client(reply.headers.get("x-amz-bucket-region", "us-east-1"))
        return configured


def _refusal(where: str, code: str, message: str) -> OverreadError:
    if code in _FULL:
        return NoSpaceError(f"{where}: the server is out of space; free some, or do 'overread gc'")
    if code == "NoSuchBucket":
        return UsageError(f"{where}: there is no such bucket; create it, or correct its name")
    if code in _REFUSED:
        return UsageError(
            f"{where}: refused ({code}); check the keys, and the bucket's policy. If that demands"
            " encrypted writes, set 'encryption' or 'kms_key_id' under [s3]"
        )
    if code in _OTHER_REGION:
        return UsageError(
            f"{where}: {message[:150]} ({code}); set the bucket's 'region' under [s3]"
        )
    return OverreadError(f"{where}: the server says {code} ({message[:150]}); check [s3]")


class AwsCredentials(credentials.Provider):
    """Keys that botocore finds and renews, from a profile, SSO, a role or a pod's identity.

    A node's own role is never asked for: a pod should not borrow it.
    """

    def retrieve(self) -> credentials.Credentials:
        # The usual case in a pod, which then does not import botocore.
        if os.environ.get("AWS_ACCESS_KEY_ID") and os.environ.get("AWS_SECRET_ACCESS_KEY"):
            return credentials.EnvAWSProvider().retrieve()
        from botocore import exceptions

        try:
            keys = self._credentials and self._credentials.get_frozen_credentials()
        except (exceptions.SSOError, exceptions.TokenRetrievalError):
            raise UsageError("the AWS SSO session has ended; do 'aws sso login'") from None
        except (
            exceptions.ProfileNotFound,
            exceptions.PartialCredentialsError,
            exceptions.InvalidConfigError,
        ) as error:
            raise UsageError(f"{error}; check AWS_PROFILE, the keys and ~/.aws/config") from None
        except (exceptions.BotoCoreError, exceptions.ClientError, OSError) as error:
            # Only the kind, since a message can hold a token.
            code = getattr(error, "response", {}).get("Error", {}).get("Code")
            raise PassingError(
                f"the role or identity gave no S3 credentials ({code or type(error).__name__});"
                " check that it may be assumed from here"
            ) from None
        if not keys:
            raise UsageError(
                "there are no S3 credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or"
                " AWS_PROFILE, or give the pod an identity"
            )
        return credentials.Credentials(keys.access_key, keys.secret_key, keys.token)

    @cached_property
    def _credentials(self) -> Any:
        from botocore.session import Session

        session = Session()
        # STS needs some region, and a profile may name none.
        session.set_config_variable("region", session.get_config_variable("region") or "us-east-1")
        session.get_component("credential_provider").remove("iam-role")
        return session.get_credentials()
