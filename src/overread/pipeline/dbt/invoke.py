"""Run dbt in the current folder, and write its marts and its failures to result.json.

It is a script for a process of its own, since dbt changes global state and keeps its memory.
"""

import json
import sys
from pathlib import Path
from typing import Any

from dbt.cli.main import dbtRunner


def main(arguments: list[str]) -> int:
    quick = [] if arguments[0] == "docs" else ["--no-write-json"]
    done: Any = dbtRunner().invoke(
        [*arguments, *quick, "--no-use-colors", "--log-level-file", "none"]
    )
    # `parse` gives the manifest, and the others a result for each node.
    results = getattr(done.result, "results", [])
    nodes = (
        done.result.nodes.values()
        if done.success and arguments[0] == "parse"
        else [result.node for result in results]
    )
    marts = [
        {
            "name": node.name,
            "grain": node.description.strip(),
            "columns": {name: column.description for name, column in node.columns.items()},
            "group": "".join(node.fqn[2:-1][:1]),
            "order": node.config.meta.get("order_by", "all"),
        }
        for node in nodes
        if node.resource_type == "model" and node.fqn[1] == "marts"
    ]
    failures = {
        result.node.name: result.message for result in results if result.status in ("error", "fail")
    }
    Path("result.json").write_text(json.dumps({"marts": marts, "failures": failures}))
    return 0 if done.success else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
