"""Following people from frame to frame, where a detector gives no track ids."""

import numpy as np

_MEMORY_SECONDS = 1.0  # How long a lost person is looked for.
_REUSE_SECONDS = 3.0  # After this long an id is free again, so that a long video does not pile up ids.
_GATE = 0.35  # How far a pose may be from where it was expected, in body sizes.
_GATE_PER_SECOND = 1.5


def link_people(poses: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Each detection's person, `[detection]`, numbered as they first appear.

    Args:
      poses: `[detection, joint, axis]`, NaN where unseen, each with a joint that is seen.
      times: `[detection]`, seconds.
    """
    order = np.argsort(times, kind="stable")
    sizes = np.linalg.norm(np.nanmax(poses, axis=1) - np.nanmin(poses, axis=1), axis=-1)
    person = np.empty(len(poses), int)
    people: list[_Person] = []
    for found in np.split(order, np.flatnonzero(np.diff(times[order])) + 1):
        now = times[found[0]]
        matches = _match(people, poses[found], sizes[found], now)
        for index, detection in enumerate(found):
            if index in matches:
                person[detection] = matches[index]
                people[matches[index]].update(poses[detection], sizes[detection], now)
            else:
                free = (slot for slot, other in enumerate(people) if now - other.seen > _REUSE_SECONDS)
                person[detection] = slot = next(free, len(people))
                people[slot : slot + 1] = [_Person(poses[detection], sizes[detection], now)]
    return person


class _Person:
    """A pose, in which hidden joints move on with the body, and the body's velocity."""

    def __init__(self, pose: np.ndarray, size: float, now: float) -> None:
        self.pose, self.size, self.seen = pose, size, now
        self.velocity = np.zeros(pose.shape[-1])

    def expected(self, now: float) -> np.ndarray:
        return self.pose + self.velocity * (now - self.seen)

    def update(self, pose: np.ndarray, size: float, now: float) -> None:
        moves = pose - self.pose
        shift = np.median(moves[~np.isnan(moves[:, 0])], axis=0)
        self.velocity += 0.3 * (shift / (now - self.seen) - self.velocity)
        self.pose = np.where(np.isnan(pose), self.pose + shift, pose)
        self.size, self.seen = max(size, 0.9 * self.size), now


def _match(people: list[_Person], poses: np.ndarray, sizes: np.ndarray, now: float) -> dict[int, int]:
    """The person of each of one frame's detections that continues somebody."""
    from scipy.optimize import linear_sum_assignment

    recent = [slot for slot, person in enumerate(people) if now - person.seen <= _MEMORY_SECONDS]
    costs = np.ones((len(poses), len(recent)))
    for column, person in enumerate(people[slot] for slot in recent):
        distances = np.linalg.norm(poses - person.expected(now), axis=-1)
        shared = np.isfinite(distances).sum(axis=1)
        mean = (
            np.nansum(distances, axis=1) / np.maximum(shared, 1) / np.maximum(sizes, person.size).clip(1e-9)
        )
        lost = now - person.seen
        # The wider gate of a lost person must not win them a detection from one who was just seen.
        cost = (mean + 0.2 * lost) / (_GATE + _GATE_PER_SECOND * _MEMORY_SECONDS + 1)
        costs[:, column] = np.where((shared > 0) & (mean < _GATE + _GATE_PER_SECOND * lost), cost, 1)
    rows, columns = linear_sum_assignment(costs)
    return {row: recent[column] for row, column in zip(rows, columns, strict=True) if costs[row, column] < 1}
