"""This machine's place among those that TF_CONFIG lists."""

import json
import os

from am3_tf.errors import UserError


class Cluster:
    """Without TF_CONFIG, one machine that is its own chief."""

    def __init__(self) -> None:
        self.size, self.index = 1, 0
        try:
            if config := json.loads(os.environ.get("TF_CONFIG") or "{}"):
                jobs, task = config["cluster"], config["task"]
                tasks = [
                    (job, i) for job in ("chief", "worker") for i in range(len(jobs.get(job, ())))
                ]
                self.size, self.index = len(tasks), tasks.index((task["type"], int(task["index"])))
        except (AttributeError, KeyError, TypeError, ValueError):
            raise UserError(
                'TF_CONFIG does not place this machine; write it like {"cluster": {"worker": '
                '["host1:2222", "host2:2222"]}, "task": {"type": "worker", "index": 0}}.'
            ) from None

    @property
    def chief(self) -> bool:
        return self.index == 0

    def share(self, total: int) -> slice:
        """The rows of a pass that this machine's replicas embed."""
        return slice(total * self.index // self.size, total * (self.index + 1) // self.size)
