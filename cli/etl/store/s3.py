"""`S3Path` is a path on S3, with the part of `pathlib.Path` that the store uses.

boto3 writes, since only its uploads are whole or nothing. Arrow reads Parquet, since it can seek.
"""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from etl.store.aws import S3_ADVICE, AwsError, arrow_filesystem, aws_client, explaining_aws_errors


@dataclass(frozen=True)
class S3Path:
    bucket: str
    key: str

    @classmethod
    def parse(cls, url: str) -> "S3Path":
        bucket, _, key = url.removeprefix("s3://").partition("/")
        return cls(bucket, key.strip("/"))

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.key}".rstrip("/")

    def __truediv__(self, name: str) -> "S3Path":
        return S3Path(self.bucket, posixpath.join(self.key, name))

    @property
    def name(self) -> str:
        return posixpath.basename(self.key)

    @property
    def parent(self) -> "S3Path":
        return S3Path(self.bucket, posixpath.dirname(self.key))

    @property
    def stem(self) -> str:
        return posixpath.splitext(self.name)[0]

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.name)[1]

    def with_suffix(self, suffix: str) -> "S3Path":
        return S3Path(self.bucket, posixpath.splitext(self.key)[0] + suffix)

    def request(self, operation: str, **arguments: Any) -> Any:
        """Call a boto3 operation on this object."""
        with self._client() as client:
            return getattr(client, operation)(Bucket=self.bucket, Key=self.key, **arguments)

    def read_bytes(self) -> bytes:
        return self.read_tagged()[0]

    def read_tagged(self) -> tuple[bytes, str]:
        """Return the content and its ETag."""
        with self._client():
            response = self.request("get_object")
            return response["Body"].read(), response["ETag"]

    def size(self) -> int:
        return self.request("head_object")["ContentLength"]

    def open_seekable(self) -> Any:
        return arrow_filesystem(self.bucket).open_input_file(f"{self.bucket}/{self.key}")

    def is_dir(self) -> bool:
        return any(page["KeyCount"] for page in self._pages(PaginationConfig={"MaxItems": 1, "PageSize": 1}))

    def iterdir(self) -> Iterator["S3Path"]:
        for page in self._pages(Delimiter="/"):
            keys = [entry["Key"] for entry in page.get("Contents", []) if not entry["Key"].endswith("/")]
            keys += [entry["Prefix"].rstrip("/") for entry in page.get("CommonPrefixes", [])]
            yield from (S3Path(self.bucket, key) for key in keys)

    def sizes(self) -> dict[str, int]:
        """Return the size of each object below this path, by its relative path."""
        found = (entry for page in self._pages() for entry in page.get("Contents", []))
        return {entry["Key"].removeprefix(self._prefix): entry["Size"] for entry in found}

    def upload(self, source: Path) -> None:
        """Upload a file, or a folder with everything in it."""
        if source.is_dir():
            (self / "").request("put_object")  # so that an empty folder exists too
            for inner in sorted(source.iterdir()):
                (self / inner.name).upload(inner)
        else:
            self.request("upload_file", Filename=str(source))

    def download_folder(self, destination: Path) -> None:
        destination.mkdir(parents=True)
        for name in self.sizes():
            if name and not name.endswith("/") and ".." not in name.split("/"):
                (destination / name).parent.mkdir(parents=True, exist_ok=True)
                (self / name).request("download_file", Filename=str(destination / name))

    def remove(self) -> None:
        """Delete the object and everything below it."""
        self.request("delete_object")
        for page in self._pages():
            if objects := [{"Key": entry["Key"]} for entry in page.get("Contents", [])]:
                with self._client() as client:
                    done = client.delete_objects(
                        Bucket=self.bucket, Delete={"Objects": objects, "Quiet": True}
                    )
                for error in done.get("Errors", [])[:1]:
                    raise AwsError(f"cannot delete {error['Key']}: {error['Code']}", file=self, fix=S3_ADVICE)

    @property
    def _prefix(self) -> str:
        return posixpath.join(self.key, "")

    def _pages(self, **arguments: Any) -> Iterator[dict[str, Any]]:
        with self._client() as client:
            lister = client.get_paginator("list_objects_v2")
            yield from lister.paginate(Bucket=self.bucket, Prefix=self._prefix, **arguments)

    @contextmanager
    def _client(self) -> Iterator[Any]:
        try:
            with explaining_aws_errors(self, S3_ADVICE):
                yield aws_client("s3")
        except AwsError as error:
            if error.code in ("NoSuchKey", "404"):
                raise FileNotFoundError(2, "No such object", str(self)) from error
            raise
