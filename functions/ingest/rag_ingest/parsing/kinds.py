"""What kind of file a name and its first bytes speak of."""

import re

from rag_ingest.parsing.result import UnreadableError

OLE_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"


def _by_extension(groups: dict[str, str]) -> dict[str, str]:
    return {extension: value for value, extensions in groups.items() for extension in extensions.split()}


_IMAGE = "it is an image, and text recognition (OCR) is not available"
_ARCHIVE = "it is an archive. Unpack it and add the files"
_NEVER_READ = _by_extension(
    {
        _IMAGE: "png jpg jpeg gif bmp tif tiff webp heic heif avif ico svg psd emf wmf",
        _ARCHIVE: "zip rar 7z tar gz tgz bz2 xz zst iso dmg jar whl",
        "it is audio or video": "mp3 wav flac aac ogg m4a wma mp4 m4v mov avi mkv webm wmv flv mpg mpeg",
        "it is not a document": "exe dll so dylib bin class pyc o msi apk ttf otf woff woff2 db sqlite parquet",
        "it holds keys or certificates": "pem p12 pfx env",
        "save the message as .eml": "msg pst ost",
        "export it as PDF": "pages key numbers one vsd vsdx pub xps ofd caj djvu mobi azw3 chm dwg ps eps",
        "it is only a link. Download the document and add that": "gdoc gsheet gslides lnk",
        "save it as .xlsx": "xlsb",
    }
)
_TEXT_KINDS = _by_extension(
    {
        "markdown": "md markdown mdx mdown mkd rmd qmd",
        "csv": "csv",
        "tsv": "tsv tab",
        "html": "html htm xhtml shtml",
        "json": "json jsonl ndjson",
        "notebook": "ipynb",
        "mail": "eml mht mhtml",
        "text": "txt text log",
    }
)
_SPREADSHEETS = {"xls", "xlsx", "xlsm", "xlt", "xltx", "et", "ods"}
_BINARY_DOCUMENTS = {"pdf", "docx", "docm", "dotx", "pptx", "pptm", "ppsx", "ppt", "pps", "epub", "odt", "odp"}

_IMAGE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\x00", b"MM\x00*")
_ARCHIVE_SIGNATURES = (b"\x1f\x8b\x08", b"Rar!\x1a", b"7z\xbc\xaf", b"\xfd7zXZ")
_HTML = re.compile(
    rb"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*<(!doctype\s+html|html|head|body|table|meta|div|style|p|h1)[\s>]",
    re.I | re.S,
)
_MIME = re.compile(rb"\s*([\w-]+:.*\n([ \t].*\n)*)*?mime-version:", re.I)


def extension_of(name: str) -> str:
    _, dot, extension = name.rpartition("/")[2].rpartition(".")
    return extension.strip().lower() if dot else ""


def refuse_by_name(name: str) -> None:
    extension = extension_of(name)
    if extension in _NEVER_READ:
        raise UnreadableError(f"Unsupported file type .{extension}: {_NEVER_READ[extension]}.")


def kind_of(data: bytes, extension: str) -> str:
    if kind := _kind_by_signature(data, extension):
        return kind
    if extension in _TEXT_KINDS:
        return _TEXT_KINDS[extension]
    # Without NULs and byte-order marks, the ASCII of any Unicode encoding looks the same.
    head = data[:4096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    if _HTML.match(head) and extension != "pdf":
        return "html"
    if b"urn:schemas-microsoft-com:office:spreadsheet" in head and b"Workbook" in head:
        return "xml-sheet"
    if _MIME.match(head):
        return "mail"
    if extension in _BINARY_DOCUMENTS:
        found = "a web page, perhaps from a failed download" if _HTML.match(head) else "something else"
        raise UnreadableError(f"The file is damaged: it is named .{extension} but holds {found}.")
    return "csv" if extension in _SPREADSHEETS else "other-text"


def _kind_by_signature(data: bytes, extension: str) -> str | None:
    if data.startswith(b"%PDF-") or (extension == "pdf" and b"%PDF-" in data[:1024]):
        return "pdf"
    if data.startswith(OLE_SIGNATURE):
        return "compound"
    if data[:64].lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{\\rtf"):
        return "rtf"
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        from rag_ingest.parsing.package import Package

        if kind := Package(data).kind():
            return kind
        raise UnreadableError(f"Unsupported file type: {_ARCHIVE}.")
    for signatures, cause in ((_IMAGE_SIGNATURES, _IMAGE), (_ARCHIVE_SIGNATURES, _ARCHIVE)):
        if data.startswith(signatures):
            raise UnreadableError(f"Unsupported file type: {cause}.")
    return None
