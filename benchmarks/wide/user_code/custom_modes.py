from typing import Any

Partitions = list[dict[str, str]]


def missing(options: object, action_id: str, input: Any, output: Any, partition_values: object) -> Partitions:
    stored = output.partitions()
    return [partition for partition in input.partitions() if partition not in stored]


def choice(
    options: object, action_id: str, input: Any, output: Any, partition_values: object
) -> dict[str, Partitions]:
    return {"partition_values": missing(options, action_id, input, output, partition_values)}
