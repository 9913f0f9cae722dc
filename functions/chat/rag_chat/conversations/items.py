"""How a conversation lies in the table. Its partition key holds its owner, so nobody else can name it.

conversation            title and time, listed by owner
turn#<message>          the turn as compressed JSON
part#<message>#<n>      the rest of a turn too long for one item
feedback#<message>      a rating, listed for the operator
"""

import time

from rag_core.table import Item, require_format

CONVERSATION_FORMAT = 1


def partition(owner: str, conversation_id: str) -> str:
    return f"conversation#{owner}#{conversation_id}"


def new_item(pk: str, sk: str, expires_at: int | None, **attributes: object) -> Item:
    expiry = {} if expires_at is None else {"expires_at": expires_at}
    return {"pk": pk, "sk": sk, "format": CONVERSATION_FORMAT, **expiry, **attributes}


def has_expired(expires_at: float | None) -> bool:
    """DynamoDB may take days to delete what has expired."""
    return expires_at is not None and expires_at <= time.time()


def is_current(item: Item) -> bool:
    require_format(item["format"], CONVERSATION_FORMAT, "The conversation")
    return not has_expired(item.get("expires_at"))
