"""Runs the components in a folder under Wasmtime, and prints what `main.rs` or the command should.

usage: reference.py DIR words|command
"""
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, Optional

from wasmtime import Engine, ExitTrap, Store, WasiConfig
from wasmtime.component import Component, Linker, Record, Variant


def lookup(_store: object, key: str) -> Optional[Record]:
    size = len(key.encode())
    item = Record()
    vars(item).update(name=key, weight=size / 4, tags=key.split(" "))
    return item if size > 3 else None


def instantiate(file: Path, wasi: WasiConfig, interface: str) -> Callable[..., Any]:
    """Returns a function that calls the interface's functions by name."""
    engine = Engine()
    store, linker = Store(engine), Linker(engine)
    store.set_wasi(wasi)
    store.set_wasi_http()
    linker.add_wasip2()
    linker.add_wasi_http()
    with linker.root() as root, root.add_instance("example:words/catalog") as catalog:
        catalog.add_func("lookup", lookup)
    instance = linker.instantiate(store, Component.from_file(engine, str(file)))
    exports = instance.get_export_index(store, interface)

    def call(name: str, *arguments: object) -> Any:
        function = instance.get_func(store, instance.get_export_index(store, name, exports))
        return function(store, *arguments)

    return call


def words(file: Path) -> None:
    call = instantiate(file, WasiConfig(), "example:words/text")
    for shape in call("make", ["", "grüne 🦀 Straße", "ab"]):
        for mode in [set(), {"loud"}, {"loud", "reversed"}]:
            answer: Variant = call("describe", shape, mode, "→")
            print(answer.tag, answer.payload)
        payload = shape.payload if isinstance(shape, Variant) else shape
        if isinstance(payload, tuple):
            print(*payload)
    tallies = [call("[constructor]tally") for _ in range(2)]
    for at, word in [(0, "Été"), (0, "éTÉ"), (1, "été"), (0, "hiver")]:
        print(call("[method]tally.add", tallies[at], word))
    print(list(call("primes", 2000)))


def command(file: Path, data: str) -> None:
    wasi = WasiConfig()
    wasi.argv = ["command", "one", "twö"]
    wasi.env = [("GREETING", "hello")]
    wasi.inherit_stdout()
    wasi.preopen_dir(data, "/data")
    try:
        instantiate(file, wasi, "wasi:cli/run@0.2.0")("run")
    except ExitTrap as exit:
        sys.exit(exit.code)


folder = Path(sys.argv[1])
if sys.argv[2] == "words":
    words(folder / "python.wasm")
    words(folder / "javascript.wasm")
else:
    with tempfile.TemporaryDirectory() as data:
        command(folder / "command.wasm", data)
