"""Seeded filler text in English and Chinese."""

_WORDS = [
    a + b + c for a in ("re", "lo", "in", "sta", "mo", "") for b in ("ck", "der", "ti", "va") for c in ("on", "e", "s")
]
_CHARACTERS = "分布式锁缓存队列事务索引集群节点日志复制选举消息延迟吞吐配置服务数据存储网络"


def paragraph(rng):
    if rng.random() < 0.5:
        return " ".join(
            " ".join(rng.choices(_WORDS, k=rng.randint(5, 20))).capitalize() + "." for _ in range(rng.randint(1, 8))
        )
    return "".join("".join(rng.choices(_CHARACTERS, k=rng.randint(10, 45))) + "。" for _ in range(rng.randint(1, 8)))


def document_of(rng, paragraphs, headings=False):
    """Its paragraphs, with a heading before every fifteenth if asked."""
    parts = []
    for n in range(paragraphs):
        parts += [f"## Part {n}"] if headings and n % 15 == 0 else []
        parts.append(paragraph(rng))
    return parts
