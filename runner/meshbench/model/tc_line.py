"""Turns a tc command, or what `tc qdisc show` prints, into netem's plain words."""

import re

_NUMBER = r"(\d{1,12}(?:\.\d*)?|\.\d+)(e[+-]?\d{1,2})?"
_TIME_MS = {"": 1e-3, "ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3}
_RATE_BITS = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}
_RATE_BITS |= {f"{prefix}i": 1024**n for n, prefix in enumerate("kmgt", start=1)}
# tc takes any beginning of a keyword, and tries them in this order.
_KEYWORDS = ["limit", "latency", "delay", "loss", "drop", "ecn", "reorder", "corrupt", "gap"]
_KEYWORDS += ["duplicate", "distribution", "rate", "slot", "seed"]
_SYNONYMS = {"latency": "delay", "drop": "loss"}
_PLACE = re.compile(r"^(?: (?:[0-9a-f]{0,4}:[0-9a-f]{0,4}|root|(?:dev|parent|refcnt) \S+)(?= ))*")
# What tc prints of its own accord. Ours are the same queue, the same gap, and the run's own seed.
_DEFAULTS = re.compile(r" (?:limit 1000|gap 1|seed \d+|p|r|1-h|1-k)(?= )")


def is_tc_line(text: str) -> bool:
    return bool({"tc", "qdisc", "netem"} & set(text.lower().split()[:30]))


def netem_words(text: str) -> str:
    """Raises ValueError. A word that it does not know is left for the parser to refuse."""
    line = " ".join(re.sub(r"\\(?=\s|$)|\s#.*|;\s*$|[`'\"]", " ", f"x{text.lower()}")[1:].split())
    before, *after = f" {line} ".split(" netem ")
    if len(after) != 1 or re.search(r" (del|delete) ", f"{before} "):
        raise ValueError("give one tc command that adds a netem qdisc, or one line that shows one")
    options = _PLACE.sub("", f" {after[0]}").partition(" sent ")[0] + " "
    words, clause = [], ""
    for word in _DEFAULTS.sub("", options).split():
        if word[0].isalpha():
            whole = next((keyword for keyword in _KEYWORDS if keyword.startswith(word)), word)
            clause = _SYNONYMS.get(whole, whole)
            words.append(clause)
        else:
            words.append(_plain_value(clause, word, is_third=words[-3:-2] == ["delay"]))
    return " ".join(words)


def _plain_value(clause: str, word: str, is_third: bool) -> str:
    match = re.fullmatch(_NUMBER + r"([a-z%]*)", word)
    if not match:
        return word
    value, unit = float(match[1] + (match[2] or "")), match[3]
    time_unit = re.sub(r"ecs?$", "", unit)
    if clause == "delay" and not is_third and time_unit in _TIME_MS:
        return f"{_decimal(value * _TIME_MS[time_unit])}ms"
    rate = re.fullmatch(r"([kmgt]i?|)(bit|bps|)", unit)
    if clause == "rate" and rate and (rate[2] or not unit):
        bits = value * _RATE_BITS[rate[1]] * (8 if rate[2] == "bps" else 1)  # tc's bps are bytes
        return f"{_decimal(bits / 1e6)}mbit"
    return _decimal(value) + unit


def _decimal(value: float) -> str:
    return f"{value:.6f}".rstrip("0").rstrip(".")
