"""Finds keys in texts that others can read, and takes them out.

A daemon may log part of a key, or another spelling of it. So both the secret files and the text
are decoded in every way that fits, and compared by short runs of bytes.
"""

import base64
import re
from collections.abc import Iterable, Iterator, Mapping

_MASK = "[secret]"
_RUN_BYTES = 16
_SHORTEST_PASSWORD = 8
_WORD = r"(?:[A-Za-z0-9+/_-]|\\/){16,}"
_HEX_BYTES = (
    r"(?:(?:0x|\\x)?[0-9a-fA-F]{2}[ :,-]{1,2}|\\x[0-9a-fA-F]{2}){15,}(?:0x|\\x)?[0-9a-fA-F]{2}\b"
)
_DECIMAL_BYTES = r"\b(?:\d{1,3},? ?\b){15,}\d{1,3}\b"
_SPELLINGS = [re.compile(each) for each in (_HEX_BYTES, _DECIMAL_BYTES, _WORD)]
# Long hex, or base64 in both cases. Paths, also those of the Nix store, are neither.
_KEY_SHAPE = re.compile(
    r"[0-9a-fA-F]{32,}|(?<![A-Za-z0-9+/])"
    r"(?=[a-z0-9+/]*[A-Z][a-z0-9+/]*[A-Z])(?=[A-Z0-9+/]*[a-z])[A-Za-z0-9+/]{40,}"
)


class Secrets:
    def __init__(
        self, secret: Iterable[tuple[str, bytes]] = (), public: Iterable[str] = ()
    ) -> None:
        """`secret` has a file's name and content for each host; `public` has contents."""
        published = "\n".join(public)
        self._public = {run for word in re.findall(_WORD, published) for run in _runs_in(word)}
        self._runs: dict[bytes, str] = {}  # the name of the file that has it
        self._passwords: dict[str, str] = {}  # likewise, for what is too short for a run
        self._words: set[str] = set()  # of a file's format, or else a key that looks like one
        self.published: set[str] = set()  # files that hold nothing but what is public
        for name, content in secret:
            runs, passwords = self._learn(content)
            self._runs |= dict.fromkeys(runs, name)
            self._passwords |= dict.fromkeys(passwords, name)
            private = runs - self._public or [each for each in passwords if each not in published]
            if (runs or passwords) and not private:
                self.published.add(name)

    def found_in(self, texts: Mapping[str, str]) -> list[str]:
        """Which secret file shows in which of the texts. A key's public half is no secret."""
        found = set()
        for place, text in texts.items():
            names = {name for password, name in self._passwords.items() if password in text}
            for word in {word for spelling in _SPELLINGS for word in spelling.findall(text)}:
                readings = [runs for runs in map(_runs, _decodings(word)) if runs]
                if not any(runs <= self._public for runs in readings):
                    private = set[bytes]().union(*readings) - self._public
                    names |= {self._runs[run] for run in private & self._runs.keys()}
            found |= {f"{name} is in {place}" for name in names - self.published}
        return sorted(found)

    def masked(self, text: str) -> str:
        """Without the keys that are known."""

        def mask(match: re.Match[str]) -> str:
            return _MASK if self._runs.keys() & _runs_in(match[0]) else match[0]

        for spelling in _SPELLINGS if self._runs else ():
            text = spelling.sub(mask, text)
        for word in sorted({*self._passwords, *self._words}, key=len, reverse=True):
            text = text.replace(word, _MASK)
        return text

    def scrubbed(self, log: str) -> str:
        """Also without whatever looks like a key: daemons make some of their own."""
        return _KEY_SHAPE.sub(_MASK, self.masked(log))

    def _learn(self, content: bytes) -> tuple[set[bytes], set[str]]:
        try:
            text = content.decode().strip()
        except UnicodeDecodeError:
            text = ""
        if not text or not "".join(text.split()).isprintable():
            return _runs(content), _short_forms(content)
        words = re.findall(_WORD, text)
        self._words.update(words)
        if keys := [word for word in words if re.search(r"\d", word) or _KEY_SHAPE.search(word)]:
            return {run for key in keys for run in _runs_in(key)}, set()
        password = {text} if len(text) >= _SHORTEST_PASSWORD else set()
        return _runs(text.encode()), password | _short_forms(text.encode())


def _short_forms(key: bytes) -> set[str]:
    if not _SHORTEST_PASSWORD <= len(key) < _RUN_BYTES:
        return set()
    return {key.hex(), key.hex().upper(), base64.b64encode(key).decode().rstrip("=")}


def _runs(data: bytes) -> set[bytes]:
    starts = range(len(data) - _RUN_BYTES + 1)
    return {data[start : start + _RUN_BYTES] for start in starts} - {bytes(_RUN_BYTES)}


def _runs_in(word: str) -> set[bytes]:
    return {run for data in _decodings(word) for run in _runs(data)}


def _decodings(word: str) -> Iterator[bytes]:
    """From each offset, since a label may be joined to the front of a key."""
    word = word.replace("\\/", "/")
    yield word.encode()
    if re.fullmatch(r"[\d, ]+", word):
        yield bytes(int(number) % 256 for number in re.findall(r"\d{1,3}", word))
    for digits in re.findall(r"[0-9a-fA-F]{32,}", re.sub(r"0x|\\x|[ :,-]", "", word)):
        for start in range(2):
            yield bytes.fromhex(digits[start : len(digits) - (len(digits) - start) % 2])
    if re.fullmatch(_WORD, word):
        for rest in (word[start:] for start in range(4)):
            yield base64.b64decode(rest[: len(rest) - (len(rest) % 4 == 1)] + "==", b"-_")
    for letters in re.findall(r"[A-Z2-7]{32,}|[a-z2-7]{32,}", word):
        yield base64.b32decode(letters[: len(letters) // 8 * 8], casefold=True)
