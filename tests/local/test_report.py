from types import SimpleNamespace

from rag_cli.local.report import IndexingReport


def test_each_change_and_each_failure_is_printed_once(capsys):
    ready = SimpleNamespace(key="a.md", status="ready", error=None)
    failed = SimpleNamespace(key="b\x1b[2J.pdf", status="failed", error="It is encrypted.")
    report = IndexingReport()
    for documents, queued in [([], 0), ([], 2), ([ready], 1), *[([ready, failed], queued) for queued in (0, 1, 0)]]:
        report.update(documents, queued)
    assert capsys.readouterr().out.splitlines() == [
        "Documents: 0 ready, indexing more",
        "Failed: b?[2J.pdf: It is encrypted.",
        "Documents: 1 ready, 1 failed",
    ]
