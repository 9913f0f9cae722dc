"""Which indexed documents the `evidence` of a question names."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from posixpath import splitext

from rag_cli.evaluation.questions import Question
from rag_core.documents import document_id, library_of
from rag_core.text import comparable


class DocumentNames:
    def __init__(self, keys: Iterable[str]) -> None:
        self._exact: dict[str, list[str]] = {}
        self._whole: dict[str, list[str]] = defaultdict(list)
        self._endings: dict[str, list[str]] = defaultdict(list)
        self._stems: dict[str, list[str]] = defaultdict(list)
        for key in keys:
            self._exact[key] = self._exact[document_id(key)] = [key]
            self._whole[_folded(key)].append(key)
            for ending in _endings(key):
                self._endings[ending].append(key)
                self._stems[splitext(ending)[0]].append(key)

    def keys_for(self, name: str, libraries: Sequence[str] = ()) -> list[str]:
        """The keys that fit the most exact reading of the name."""
        folded = _folded(name)
        readings = [self._exact.get(name), self._endings.get(folded), self._stems.get(folded)]
        # A path on the user's disk, or an s3:// address, ends with the key.
        readings += [self._whole.get(ending) for ending in _endings(name)]
        for keys in readings:
            if found := [key for key in keys or () if not libraries or library_of(key) in libraries]:
                return found
        return []


def resolve_evidence(
    questions: Iterable[Question], keys: Iterable[str]
) -> tuple[dict[str, list[list[str]]], list[str]]:
    """By question id, the keys that would satisfy each piece of evidence; and warnings."""
    names = DocumentNames(keys)
    resolved: dict[str, list[list[str]]] = {}
    problems: dict[str, list[str]] = defaultdict(list)
    for question in questions:
        needed = resolved[question.id] = []
        for name in question.evidence:
            found = names.keys_for(name, question.library_ids)
            if not found:
                where = f" in {', '.join(question.library_ids)}" if question.library_ids else ""
                problems[f"{name!r} names no indexed document{where}, so it counts as missed"].append(question.id)
            elif len(found) > 1:
                problems[f"{name!r} names {len(found)} documents ({_some(found)}); any counts"].append(question.id)
            if not found or found not in needed:
                needed.append(found)
    return resolved, [f"Evidence {problem}. In: {_some(ids)}." for problem, ids in problems.items()]


def _folded(name: str) -> str:
    return "/".join(part for part in comparable(name).replace("\\", "/").split("/") if part not in ("", "."))


def _endings(path: str) -> list[str]:
    parts = _folded(path).split("/")
    return ["/".join(parts[at:]) for at in range(len(parts))]


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
