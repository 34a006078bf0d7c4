"""Label Studio's export: a record for each task, which holds its data and all its annotations."""

from typing import Any


def is_task(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)


def answers(task: dict[str, Any]) -> list[dict[str, Any]]:
    """Give a record for each annotation. One that was cancelled, or the lack of any, is blank."""
    records = []
    for annotation in _objects(task["annotations"]) or [{}]:
        record = {"id": task.get("id"), **task["data"], "annotator": annotation.get("completed_by")}
        for result in [] if annotation.get("was_cancelled") else _objects(annotation.get("result")):
            values = result.get("value")
            for key, value in values.items() if isinstance(values, dict) else ():
                is_single = isinstance(value, list) and len(value) == 1
                header = f"{result.get('from_name')} {'choice' if key == 'choices' else key}"
                record[header] = value[0] if is_single else value
        records.append(record)
    return records


def _objects(values: Any) -> list[dict[str, Any]]:
    return (
        [value for value in values if isinstance(value, dict)] if isinstance(values, list) else []
    )
