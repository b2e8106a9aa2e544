import json
import re

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports import text
from wit_world.imports import catalog


class Text(exports.Text):
    def describe(self, shape: text.Shape, mode: text.Mode, mark: str) -> str:
        if isinstance(shape, text.Shape_None_):
            raise Err("nothing to describe")
        words = json.dumps(shape.value, default=vars, ensure_ascii=False)
        words = words.upper() if text.Mode.LOUD in mode else words
        return re.sub(r"\s+", mark, words[::-1] if text.Mode.REVERSED in mode else words)

    def make(self, keys: list[str]) -> list[text.Shape]:
        found = [(key, catalog.lookup(key)) for key in keys]
        shapes = [text.Shape_Boxed(item) if item else text.Shape_Label(key) for key, item in found]
        return [*shapes, text.Shape_Dot((-len(keys), 2**64 - 1)), text.Shape_None_()]

    def primes(self, below: int) -> list[int]:
        return [n for n in range(2, below) if all(n % d for d in range(2, int(n**0.5) + 1))]
