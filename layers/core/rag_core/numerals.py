"""Numbers in Chinese characters. Free of imports, since the parser processes use it too."""

_DIGITS = "零一二三四五六七八九"
_PLACES = ((1000, "千"), (100, "百"), (10, "十"), (1, ""))


def in_chinese(number: int) -> str:
    """From 0 to 9,999: 12 is 十二, and 105 is 一百零五."""
    text = ""
    for size, place in _PLACES:
        digit = number // size % 10
        text += _DIGITS[digit] + place if digit else "" if text.endswith("零") else "零"
    return (text.strip("零") or "零").removeprefix("一" if 10 <= number < 20 else "")
