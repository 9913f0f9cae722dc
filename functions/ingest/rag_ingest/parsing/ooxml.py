"""Text straight from the XML of Word, PowerPoint and Excel files, for the parts that anydoc passes over."""

import posixpath
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

from rag_ingest.parsing.characters import one_line, squeeze
from rag_ingest.parsing.embedded import read_embedded
from rag_ingest.parsing.package import Package, attribute, local_name

# Deleted text, a second copy for old programs, readings above characters, and equations, which anydoc rewrites.
_PASSED_OVER = {"del", "moveFrom", "Fallback", "rt", "rPh", "oMath", "pPr"}


def paragraphs(root: Element) -> list[str]:
    return [text for runs in paragraph_runs(root) if (text := one_line("".join(runs)))]


def paragraph_runs(root: Element) -> list[list[str]]:
    found: list[list[str]] = [[]]

    def walk(element: Element, runs: list[str]) -> None:
        for child in element:
            name = local_name(child)
            if name == "t":
                runs.append(child.text or "")
            elif name in ("tab", "ptab", "br", "cr", "noBreakHyphen"):
                runs.append("-" if name == "noBreakHyphen" else " ")
            elif name == "p":
                found.append([])
                walk(child, found[-1])
            elif name not in _PASSED_OVER and not _is_unseen(child, name):
                walk(child, runs)

    walk(root, found[0])
    return found


def _is_unseen(element: Element, name: str) -> bool:
    if name == "tr":
        return element.find("{*}trPr/{*}del") is not None
    if name == "sp" and (placeholder := element.find("{*}nvSpPr/{*}nvPr/{*}ph")) is not None:
        return placeholder.get("type") in ("sldNum", "dt")
    return False


def missed(root: Element, written: str) -> Iterator[str]:
    """The paragraphs of `root` with words that `written` lacks. A reader's blind spot then costs order, not text."""
    present = squeeze(written)
    position = 0
    for runs in paragraph_runs(root):
        for run in filter(None, map(squeeze, runs)):
            found = present.find(run, position, position + 5_000 + len(run))
            if found < 0 and (found := present.find(run)) < 0:
                yield one_line("".join(runs))
                break
            position = found


def comments(package: Package, part: str) -> Iterator[str]:
    for comments_part in package.related(part, "comments"):
        for comment in package.xml(comments_part):
            text = " ".join(paragraphs(comment)) or one_line(comment.findtext("{*}text") or "")
            author = attribute(comment, "author")
            if text:
                yield f"Comment by {author}: {text}" if author else f"Comment: {text}"


def embedded_objects(package: Package, part: str, warnings: list[str]) -> Iterable[str]:
    return [
        read_embedded(package.read(target), posixpath.basename(target).removesuffix(".bin"), warnings, "Embedded file")
        for target in package.related(part, "package", "oleObject", "aFChunk")
    ]
