"""The `[s3]` table of the config, and the server that it names."""

from dataclasses import asdict, dataclass
from typing import Annotated
from urllib.parse import quote, urlencode

from pydantic import Field

from overread.config.section import ConfigPath, Section


@dataclass(frozen=True)
class S3Endpoint:
    """Where a bucket is served. What is blank comes from the usual AWS variables."""

    url: str = ""
    region: str = ""
    ca_bundle: str = ""

    def locate(self, address: str) -> str:
        """An `s3://bucket/prefix` with this endpoint in it, for tasks that have no config yet."""
        query = urlencode({name: value for name, value in asdict(self).items() if value})
        return f"s3://{quote(address.removeprefix('s3://').strip('/'))}?{query}".removesuffix("?")


class S3(Section):
    endpoint: Annotated[str, Field(pattern=r"^https?://")] | None = None
    """The server. Default: `AWS_ENDPOINT_URL`, or else AWS."""
    region: str | None = None
    """Default: `AWS_REGION`, or else the server is asked."""
    ca_bundle: ConfigPath | None = None
    """A PEM file to trust in place of the public CAs. `AWS_CA_BUNDLE` overrides it."""

    @property
    def server(self) -> S3Endpoint:
        return S3Endpoint(self.endpoint or "", self.region or "", str(self.ca_bundle or ""))
