"""The second bucket: each generation's extracted text and vectors, under `<document>/<generation>/`."""

import gzip
import json
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from rag_core.errors import NotFoundError, UnavailableError
from rag_core.table import require_format

if TYPE_CHECKING:
    from types_boto3_s3 import S3Client

TEXT_FORMAT = 1


@dataclass(frozen=True)
class Extracted:
    text: str
    is_markdown: bool
    # (offset in text, page number), ascending.
    page_starts: list[tuple[int, int]]


class Artifacts:
    def __init__(self, s3: "S3Client", bucket: str) -> None:
        self._s3 = s3
        self._bucket = bucket

    def put_text(self, document_id: str, generation: str, extracted: Extracted) -> None:
        body = json.dumps({"format": TEXT_FORMAT, **asdict(extracted)}, ensure_ascii=False).encode()
        self.put(f"{document_id}/{generation}/text.json.gz", gzip.compress(body, 1))

    def text(self, document_id: str, generation: str) -> Extracted:
        """Raises NotFoundError once the generation has been swept."""
        stored = json.loads(gzip.decompress(self.get(f"{document_id}/{generation}/text.json.gz")))
        require_format(stored["format"], TEXT_FORMAT, "The extracted text")
        return Extracted(stored["text"], stored["is_markdown"], [(at, page) for at, page in stored["page_starts"]])

    def put(self, path: str, body: bytes) -> None:
        self._s3.put_object(Bucket=self._bucket, Key=path, Body=body)

    def get(self, path: str, first_bytes: int | None = None) -> bytes:
        try:
            if first_bytes:
                reply = self._s3.get_object(Bucket=self._bucket, Key=path, Range=f"bytes=0-{first_bytes - 1}")
            else:
                reply = self._s3.get_object(Bucket=self._bucket, Key=path)
        except self._s3.exceptions.NoSuchKey:
            raise NotFoundError("That version of the document is no longer stored.") from None
        return reply["Body"].read()

    def paths(self, prefix: str) -> list[str]:
        pages = self._s3.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=prefix)
        return [item["Key"] for page in pages for item in page.get("Contents", [])]

    def delete_generation(self, document_id: str, generation: str) -> None:
        paths = self.paths(f"{document_id}/{generation}/")
        for start in range(0, len(paths), 1_000):
            reply = self._s3.delete_objects(
                Bucket=self._bucket,
                Delete={"Objects": [{"Key": path} for path in paths[start : start + 1_000]], "Quiet": True},
            )
            if errors := reply.get("Errors"):
                raise UnavailableError(f"S3 did not delete {len(errors)} objects: {errors[0].get('Code')}.")
