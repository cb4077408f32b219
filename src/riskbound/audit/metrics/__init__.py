"""What can be certified. A `Metric` is a loss for each row; `registry` lists every `Statistic`."""

from .losses import METRICS, TAIL_OF_RATE, LossFunction, Metric, Task, find_loss, suited_to

__all__ = ["METRICS", "TAIL_OF_RATE", "LossFunction", "Metric", "Task", "find_loss", "suited_to"]
