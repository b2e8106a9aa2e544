from collections import Counter

from wit_world.exports import text


class Tally(text.Tally):
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def add(self, word: str) -> int:
        self.counts[word.casefold()] += 1
        return self.counts[word.casefold()]
