"""Writes the fuzzers' first inputs and dictionaries into the folder that is named."""

import io
import json
import re
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]


def run_files():
    schema = json.loads((ROOT / "schema/run.schema.json").read_text())
    texts = [json.dumps(example) for example in schema["examples"]]
    for text in texts + [path.read_text() for path in sorted(ROOT.glob("runs/**/*.json"))]:
        yield text.encode()
        yield text.encode("utf-16")
        yield f"/**/{text}\n--set update.hits=2\n--set scan.field=[0,1]".encode()


def arrays():
    field = np.arange(12).reshape(2, 1, 2, 3)
    for kind in ("<f2", ">f4", "<f8", "<g"):
        for version, array in ((1, field), (2, np.asfortranarray(field)), (3, field[0, 0])):
            saved = io.BytesIO()
            np.lib.format.write_array(saved, array.astype(kind), (version, 0))
            yield saved.getvalue()


def dictionary():
    words = set(re.findall(r'"([a-z_0-9]+)"', (ROOT / "schema/run.schema.json").read_text()))
    lines = [f'"{word}"\n"\\"{word}\\":"\n' for word in sorted(words)]
    edges = ["\\x0A--set ", "1e308", "1e-308", "-0", *(2**bits for bits in (30, 32, 39, 40, 64))]
    return "".join(lines + [f'"{edge}"\n' for edge in edges])


folder = Path(sys.argv[1])
for parser, inputs in (("run_file", run_files()), ("npy", arrays())):
    (folder / parser).mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(inputs):
        (folder / parser / f"seed-{number}").write_bytes(content)
(folder / "run_file.dict").write_text(dictionary())
