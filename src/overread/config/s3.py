"""Declare the config's `[s3]` table, and the server that it names."""

from dataclasses import asdict, dataclass
from typing import Annotated, Literal, Self
from urllib.parse import quote, urlencode

from pydantic import Field, model_validator

from overread.config.section import ConfigPath, Section


@dataclass(frozen=True)
class S3Endpoint:
    """Where a bucket is served. A blank field is taken from the usual AWS variables."""

    url: str = ""
    region: str = ""
    ca_bundle: str = ""
    encryption: str = ""
    kms_key_id: str = ""

    def locate(self, address: str) -> str:
        """Add this endpoint to an `s3://bucket/prefix`, for tasks that have no config yet."""
        query = urlencode({name: value for name, value in asdict(self).items() if value})
        return f"s3://{quote(address.removeprefix('s3://').strip('/'))}?{query}".removesuffix("?")


class S3(Section):
    endpoint: Annotated[str, Field(pattern=r"^https?://")] | None = None
    """The server. Default: `AWS_ENDPOINT_URL`, or else AWS."""
    region: str | None = None
    """The bucket's region. Default: `AWS_REGION`, or else the server is asked."""
    ca_bundle: ConfigPath | None = None
    """A PEM file to trust in place of the public CAs. `AWS_CA_BUNDLE` overrides it."""
    encryption: Literal["AES256", "aws:kms", "aws:kms:dsse"] | None = None
    """The server-side encryption that each write asks for, where a bucket's policy demands it."""
    kms_key_id: str | None = None
    """The KMS key of each write. It implies `aws:kms`."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.kms_key_id and self.encryption == "AES256":
            raise ValueError("'kms_key_id' needs encryption = \"aws:kms\"")
        return self

    @property
    def server(self) -> S3Endpoint:
        encryption = self.encryption or (self.kms_key_id and "aws:kms")
        given = (self.endpoint, self.region, self.ca_bundle, encryption, self.kms_key_id)
        return S3Endpoint(*(str(value or "") for value in given))
