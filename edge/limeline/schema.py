"""The messages' JSON Schema. After a change to them, run: python -m limeline.schema > docs/messages.schema.json"""

import json
from typing import Any

from pydantic import TypeAdapter

from limeline.messages import Decision, Status


def json_schema() -> dict[str, Any]:
    schema = TypeAdapter(Decision | Status).json_schema(by_alias=True)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "A limeline message", **schema}


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
