"""Finds where a construct ends among the words of `lexing`, which close with empty ones."""

import re

UNIT = re.compile(r"(YEAR|MONTH|WEEK|DAY|HOUR|MINUTE|(MILLI|MICRO|NANO)?SECOND)S?")


def end_of_units(words: list[str], start: int) -> int:
    is_range = words[start + 1] == "TO" and UNIT.fullmatch(words[start + 2])
    return start + (3 if is_range else 1)


def end_of_call(words: list[str], index: int) -> int:
    depth = 0
    while words[index] and (depth or words[index] != ")"):
        depth += {"(": 1, ")": -1}.get(words[index], 0)
        index += 1
    return index


def end_of_type(words: list[str], start: int) -> int:
    word, index = words[start], start + 1
    if word == "INTERVAL" and UNIT.fullmatch(words[index]):
        return end_of_units(words, index)
    opener, closer = "<>" if word in ("ARRAY", "MAP", "STRUCT") else "()"
    depth = 0
    while words[index] and (depth or words[index] == opener):
        depth += {opener: 1, closer: -1}.get(words[index], 0)
        index += 1
        if not depth:
            break
    return index
