"""E-mail messages with their attachments, and web pages saved as one MIME file."""

import codecs
import mimetypes
import re
from contextlib import suppress
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import collapse_rfc2231_value, parsedate_to_datetime

from rag_ingest.parsing import limits
from rag_ingest.parsing.characters import one_line, squeeze
from rag_ingest.parsing.decoding import decode
from rag_ingest.parsing.embedded import read_embedded
from rag_ingest.parsing.layout import heading, join_blocks, paragraph
from rag_ingest.parsing.result import Parsed, UnreadableError

_ENCODED_WORDS = re.compile(r"=\?[^?\s]+\?[bq]\?[^?]*\?=(?:\s*=\?[^?\s]+\?[bq]\?[^?]*\?=)*", re.I)
_SIGNATURES = ("application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")


def read_mail(data: bytes) -> Parsed:
    # Saved as UTF-16 by an editor.
    if b"\0" in data[:8]:
        data = decode(data)[0].encode()
    message = message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip())
    reader = _Reader()
    text = reader.message(message, 0)
    metadata = {"author": _header(message, "from"), "date": _date(message)}
    return Parsed(
        text,
        title=_header(message, "subject"),
        metadata={key: value for key, value in metadata.items() if value},
        warnings=reader.warnings,
    )


class _Reader:
    def __init__(self) -> None:
        self.warnings: list[str] = []
        self._attachments: list[str] = []

    def message(self, message: Message, depth: int) -> str:
        if depth > limits.MAX_EMBEDDING_DEPTH:
            self.warnings.append(f"A message attached more than {limits.MAX_EMBEDDING_DEPTH} deep was not read.")
            return ""
        if not depth and message.get_content_type() in _ENCRYPTED:
            raise UnreadableError("The message is encrypted or sealed (S/MIME or PGP). Save a decrypted copy.")
        fields = {name: _header(message, name) for name in ("From", "To", "Cc")} | {"Date": _date(message)}
        envelope = "\n".join(f"{name}: {value}" for name, value in fields.items() if value)
        outer, self._attachments = self._attachments, []
        body = self._part(message, depth, decorative=False)
        attachments, self._attachments = self._attachments, outer
        return join_blocks([heading(1, _header(message, "subject")), envelope, body, *attachments])

    def _part(self, part: Message, depth: int, *, decorative: bool) -> str:
        kind = part.get_content_type()
        payload = part.get_payload()
        if isinstance(payload, list):
            parts = [inner for inner in payload if isinstance(inner, Message)]
            if kind.startswith("message/") and kind != "message/delivery-status":
                self._attachments += [self.message(_unwrapped(part, inner), depth + 1) for inner in parts]
                return ""
            texts = [self._part(inner, depth, decorative=kind == "multipart/related") for inner in parts]
            return _best_alternative(texts) if kind == "multipart/alternative" else join_blocks(texts)
        data = part.get_payload(decode=True)
        if not isinstance(data, bytes) or not data.strip() or kind in _SIGNATURES:
            return ""
        name = _file_name(part)
        if kind.startswith(("text/plain", "text/html", "multipart/")) and not name:
            return self._body(part, data)
        # The pictures and style sheets of an HTML body are not attachments.
        if not (decorative and kind.startswith(("image/", "text/css", "font/", "application/font"))):
            self._attach(part, data, name or f"unnamed{mimetypes.guess_extension(kind) or ''}")
        return ""

    def _attach(self, part: Message, data: bytes, name: str) -> None:
        if part.get_content_maintype() == "text" and (charset := part.get_content_charset()):
            with suppress(UnreadableError):
                data = decode(data, charset)[0].encode()
        self._attachments.append(read_embedded(data, name, self.warnings))

    def _body(self, part: Message, data: bytes) -> str:
        text, warnings = decode(data, part.get_content_charset())
        self.warnings += warnings
        if part.get_content_type() == "text/html":
            from rag_ingest.parsing.webpage import from_html

            return from_html(text).text
        if str(part.get_param("format")).lower() == "flowed":
            joint = "" if str(part.get_param("delsp")).lower() == "yes" else " "
            text = re.sub(r"(?<!^--) \n(?=[^\n>])", joint, text, flags=re.M)
        return paragraph(text)


def _unwrapped(wrapper: Message, inner: Message) -> Message:
    """Some programs encode an attached message in base64, which the standard forbids and the parser ignores."""
    if str(wrapper.get("content-transfer-encoding")).strip().lower() == "base64" and not inner.keys():
        return message_from_bytes(codecs.decode(str(inner.get_payload()).encode(), "base64"))
    return inner


def _best_alternative(texts: list[str]) -> str:
    """The plain version is often a stub, and it has no tables."""
    return max(texts, key=lambda text: len(squeeze(text)) * (2 if "| --- |" in text else 1), default="")


def _raw_header(message: Message, name: str) -> str:
    """With bytes outside ASCII, which many programs write unencoded, decoded."""
    raw = ", ".join(value for key, value in message.raw_items() if key.lower() == name.lower())
    charset = next((charset for charset in message.get_charsets() if charset), None)
    return one_line(decode(raw.encode("utf-8", "surrogateescape"), charset)[0])


def _header(message: Message, name: str) -> str:
    return _decode_words(_raw_header(message, name))


def _decode_words(value: str) -> str:
    def decoded(match: re.Match[str]) -> str:
        try:
            return "".join(
                decode(piece, charset)[0] if isinstance(piece, bytes) else piece
                for piece, charset in decode_header(match[0])
            )
        except (HeaderParseError, UnreadableError):
            return match[0]

    return one_line(_ENCODED_WORDS.sub(decoded, value))


def _file_name(part: Message) -> str:
    headers = Message()
    for header in ("content-disposition", "content-type"):
        headers[header] = _raw_header(part, header)
    name = headers.get_param("filename", header="content-disposition") or headers.get_param("name") or ""
    return _decode_words(collapse_rfc2231_value(name))


def _date(message: Message) -> str:
    written = _header(message, "date")
    try:
        return parsedate_to_datetime(written).isoformat()
    except ValueError:
        return written
