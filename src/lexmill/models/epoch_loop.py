"""The resumable epoch loop that every gradient-based trainer uses."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from lexmill.models.checkpoint import Checkpoint
from lexmill.models.convergence import LossMonitor
from lexmill.models.job import TrainingHistory
from lexmill.progress import Progress

# Early loss spikes decay with the learning rate, so trainers apply a strict limit only to the final loss.
MAX_EPOCH_LOSS_RATIO = 10


@dataclass(frozen=True)
class EpochLoop:
    checkpoint: Checkpoint
    monitor: LossMonitor
    epochs: int
    epoch_size: int  # In `unit`s.
    unit: str = "tokens"
    save_every_epoch: bool = False
    on_epoch_end: Callable[[TrainingHistory], None] = lambda history: None  # May add metrics to the last row.
    should_stop: Callable[[TrainingHistory], bool] = lambda history: False

    def run(self, train_epoch: Callable[[int, Progress], float]) -> TrainingHistory:
        """Run the epochs after the checkpoint. `train_epoch` takes the 0-based epoch and returns its loss."""
        history = self.checkpoint.restore()
        progress = Progress("training", (self.epochs - len(history)) * self.epoch_size, self.unit)
        while len(history) < self.epochs and not self.should_stop(history):
            start_time = time.perf_counter()
            loss = train_epoch(len(history), progress)
            self.monitor.check_not_diverged(loss, MAX_EPOCH_LOSS_RATIO)
            history.append({"epoch": len(history) + 1, "loss": loss})
            self.on_epoch_end(history)
            history[-1]["seconds"] = round(time.perf_counter() - start_time, 3)
            if self.save_every_epoch or (len(history) < self.epochs and self.checkpoint.is_due()):
                self.checkpoint.save(history)
        return history
