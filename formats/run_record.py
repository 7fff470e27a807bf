"""The run record, which lies beside each file of a run and says how it was made. It holds the tables' version."""

import hashlib
import json
from pathlib import Path
from typing import Any

from ..pipeline.codec import MALFORMED
from ..pipeline.files import Kind, Output, replacing
from ..pipeline.versions import check_version

FORMAT, VERSION = "gazepipe-run", 1
SUFFIX = ".run.json"
BATCH_NAME = "batch_name"  # in a batch's record: the path of its folder under the results
RUN_RECORD = Kind.starting("a run's record", rb".{0,64}gazepipe-run")
Record = dict[str, Any]


def record_path(path: Path) -> Path:
    return path.with_name(path.name + SUFFIX)


def record_output(path: Path) -> Output:
    return Output(record_path(path), RUN_RECORD)


def read_record(path: Path) -> Record | None:
    """The record beside that file, or None if it is absent or damaged. One of 0.2.0 gets its digest as its `id`."""
    try:
        record = json.loads(record_path(path).read_bytes())
        check_version(record_path(path), record["version"], VERSION)
        if record["format"] != FORMAT or not all("op" in node for node in record["graph"]["nodes"].values()):
            return None
    except (OSError, AttributeError, *MALFORMED):
        return None
    return {"id": hashlib.sha256(json.dumps(record).encode()).hexdigest(), **record}


def nodes_of(record: Record, *ops: str) -> list[dict[str, Any]]:
    return [node for node in record["graph"]["nodes"].values() if node["op"] in ops]


def write_json(path: Path, document: object) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")
