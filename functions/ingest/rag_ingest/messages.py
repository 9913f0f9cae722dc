"""Reading the queue's messages: S3 notifications, and our own visits."""

import json
from urllib.parse import unquote_plus

from rag_core.documents import document_key
from rag_core.work_queue import Visit


def visits_in(body: str, bucket: str) -> list[Visit]:
    """Empty for s3:TestEvent, litter and other buckets. Raises ValueError for a body of no known shape."""
    message = json.loads(body)
    try:
        if "key" in message:
            visits = [Visit.model_validate(message)]
        elif message.get("Event") == "s3:TestEvent":
            visits = []
        else:
            changes = [record["s3"] for record in message["Records"]]
            objects = [change["object"] for change in changes if change["bucket"]["name"] == bucket]
            visits = [Visit(key=unquote_plus(each["key"]), size=each.get("size") or 0) for each in objects]
    except (KeyError, TypeError, AttributeError):
        raise ValueError("neither an S3 notification nor a visit") from None
    return [visit.model_copy(update={"key": key}) for visit in visits if (key := document_key(visit.key))]
